//! One match for the many objects that have one selector, as the instances of a leaky operator or chart do.
//!
//! Each of those reaches every instance, so to judge each against all would take time by the square. Most of the
//! rivals are alike, though. A match set takes the first few of each sort, and only counts the rest.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Context, Match, MatchSet, OwnerChain, SelectorOwner, needs_every_match, scope};
use crate::{
    decode::Port,
    kinds::{Effect, Kind},
    model::{Release, SelectorObject, Target},
};

/// How many rivals of one sort a match set takes. That is more than a finding names.
pub const SAMPLE: usize = 40;
/// With fewer objects or matches than these, sharing costs more than it saves.
const FEWEST_SUBJECTS: usize = 4;
const FEWEST_MATCHES: usize = 64;

/// What one selector matches in its own namespace, by instance.
pub struct SharedMatch<'a> {
    /// The matches that are not plainly one instance's.
    others: Vec<Target<'a>>,
    products: HashMap<Product<'a>, Instances<'a>>,
    /// The objects of the subjects' kind that have this selector, by name.
    pub twins: Vec<&'a SelectorObject>,
    /// For a budget: every budget over one of its matches, by name.
    pub budgets: Vec<&'a SelectorObject>,
}

/// What an instance is an instance of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Product<'a> {
    Custom { group: &'a str, kind: &'a str },
    Chart(&'a str),
}

#[derive(Default)]
struct Instances<'a> {
    /// The matches of each, and the position of its sort.
    by_name: BTreeMap<&'a str, (Vec<Target<'a>>, usize)>,
    /// The names of those that are alike, in order.
    sorts: Vec<Vec<&'a str>>,
}

/// What a match is, but for its name. It has the ports only if a check declares that it reads them.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    maker: Option<Kind>,
    is_live: bool,
    is_test: bool,
    ports: Option<&'a [Port]>,
}

impl<'a> SharedMatch<'a> {
    /// `None` if it would save nothing. The subjects must have one kind and one selector.
    pub fn of(subjects: &[&'a SelectorObject], reads_ports: bool, context: Context<'a>) -> Option<Self> {
        let first = subjects.first().filter(|_| subjects.len() >= FEWEST_SUBJECTS)?;
        let matches = || context.view.selected_for(first.main.selects, &first.main.selector);
        if !needs_every_match(first, &first.main) || matches().take(FEWEST_MATCHES).count() < FEWEST_MATCHES {
            return None;
        }
        let (matches, mut others) = (Vec::from_iter(matches()), Vec::new());
        let mut products = HashMap::<_, Instances<'_>>::new();
        for &target in &matches {
            match plain_instance(target, &OwnerChain::of(target, context.view)) {
                Some((product, name)) => {
                    products.entry(product).or_default().by_name.entry(name).or_default().0.push(target)
                }
                None => others.push(target),
            }
        }
        products.values_mut().for_each(|it| it.sort_by_likeness(|target| Likeness::of(target, reads_ports, context)));

        let labels =
            Vec::from_iter(matches.iter().flat_map(|it| it.labels_of_any()).chain(first.main.selector.labels.iter()));
        let mut nearby =
            Vec::from_iter(context.view.selecting_within(&labels).filter(|other| other.kind == first.kind));
        nearby.sort_by_key(|other| &other.name);
        let twins = nearby.iter().copied().filter(|other| other.main.selector == first.main.selector).collect();
        let overlaps = |other: &SelectorObject| {
            matches.iter().any(|it| it.is_selected_by_both(&first.main.selector, &other.main.selector))
        };
        nearby.retain(|other| first.main.effect == Effect::Budget && !other.has_placeholders() && overlaps(other));
        Some(Self { others, products, twins, budgets: nearby })
    }

    /// The matches for one subject. Also, for some rivals among those, how many more that are just like it were left
    /// out.
    pub(super) fn sample_for(&self, selection: &MatchSet<'a>) -> Option<(Vec<Target<'a>>, BTreeMap<&'a str, usize>)> {
        let (own_product, own_names) = product_and_names(selection)?;
        // A twin shows that its release is no canary, so the first few of those must be in view.
        let of_twins =
            self.twins.iter().take(FEWEST_SUBJECTS).filter_map(|twin| Some(twin.release.as_ref()?.name.as_str()));
        let (mut matches, mut left_out) = (self.others.clone(), BTreeMap::new());
        for (product, instances) in &self.products {
            let mut names = BTreeSet::new();
            if *product == own_product {
                let related = BTreeSet::from_iter(own_names.iter().flat_map(|name| instances.named_like(name)));
                names.extend(
                    of_twins.clone().filter(|name| instances.by_name.contains_key(name)).chain(related.iter().copied()),
                );
                for (position, sort) in instances.sorts.iter().enumerate() {
                    let sample = Vec::from_iter(sort.iter().filter(|name| !related.contains(*name)).take(SAMPLE));
                    names.extend(sample.iter().copied());
                    let taken = names.iter().filter(|name| instances.by_name[**name].1 == position).count();
                    left_out.extend(sample.first().map(|rival| (**rival, sort.len() - taken)));
                }
            } else {
                names.extend(instances.by_name.keys());
            }
            matches.extend(names.iter().flat_map(|name| &instances.by_name[name].0));
        }
        Some((matches, left_out))
    }
}

impl<'a> Instances<'a> {
    fn sort_by_likeness(&mut self, likeness: impl Fn(Target<'a>) -> Likeness<'a>) {
        let mut positions = HashMap::new();
        for (name, (matches, position)) in &mut self.by_name {
            let next = positions.len();
            *position = *positions.entry(Vec::from_iter(matches.iter().copied().map(&likeness))).or_insert(next);
            self.sorts.resize_with(positions.len(), Vec::new);
            self.sorts[*position].push(name);
        }
    }

    /// Those that have this name, or one that differs by a suffix. They may well be the same instance.
    fn named_like(&self, name: &str) -> Vec<&'a str> {
        let shorter = name.match_indices('-').map(|(end, _)| &name[..end]).chain([name]);
        let shorter = shorter.filter_map(|stem| Some(*self.by_name.get_key_value(stem)?.0));
        let opening = format!("{name}-");
        let from_there = (std::ops::Bound::Included(opening.as_str()), std::ops::Bound::Unbounded);
        let longer = self.by_name.range::<str, _>(from_there).map(|(name, _)| *name);
        shorter.chain(longer.take_while(|name| name.starts_with(&opening))).collect()
    }
}

impl<'a> Likeness<'a> {
    fn of(target: Target<'a>, reads_ports: bool, context: Context<'_>) -> Self {
        let (is_live, is_test, ports) = match target {
            Target::Pods(group) => (true, group.shape.is_test, group.shape.ports.as_deref()),
            Target::Template(_, template) => (false, false, template.ports.as_deref()),
            Target::Service(..) => (false, false, None),
        };
        Self { maker: target.maker(context.view.kinds()), is_live, is_test, ports: ports.filter(|_| reads_ports) }
    }
}

/// The instance at the top of a chain, if the match is surely a rival's to every other instance of that product.
fn plain_instance<'a>(target: Target<'a>, chain: &OwnerChain<'a>) -> Option<(Product<'a>, &'a str)> {
    let custom = Vec::from_iter(chain.owners.iter().filter(|owner| owner.is_custom()));
    match (chain.release, &custom[..]) {
        _ if chain.is_broken => None,
        (Some(release), _) => Some((chart_of(release).filter(|_| release.alias().is_none())?, &release.name)),
        (None, [owner]) => {
            let label = owner.label();
            let agrees = target.labels().get(&label.key).is_none_or(|value| value == label.value);
            agrees.then_some((Product::Custom { group: owner.group, kind: owner.kind }, owner.name))
        }
        (None, _) => None,
    }
}

/// What the subject's owner is an instance of, and the names that it goes by. `None` if it has no plain rivals.
fn product_and_names<'a>(selection: &MatchSet<'a>) -> Option<(Product<'a>, Vec<&'a str>)> {
    let OwnerChain { owners, release, is_broken } = &selection.owner_chain;
    match selection.owner {
        _ if !scope::stays_at_home(selection.field, selection.context) => None,
        SelectorOwner::Object(owner, _)
            if owner.is_custom() && owners.len() == 1 && release.is_none() && !is_broken =>
        {
            Some((Product::Custom { group: &owner.group, kind: &owner.kind }, vec![&owner.name]))
        }
        SelectorOwner::Release(own) => {
            Some((chart_of(own)?, own.alias().into_iter().chain([own.name.as_str()]).collect()))
        }
        SelectorOwner::Object(..) | SelectorOwner::Application(_) | SelectorOwner::Nobody => None,
    }
}

fn chart_of(release: &Release) -> Option<Product<'_>> {
    release.chart.as_deref().map(Product::Chart)
}

impl<'a> MatchSet<'a> {
    /// How many more things there are like these matches, among the rivals that were left out. `identity` says what is
    /// being counted.
    pub fn more_like<'s, T: Ord>(
        &self,
        matches: impl IntoIterator<Item = &'s Match<'a>>,
        identity: impl Fn(&Match<'a>) -> T,
    ) -> usize
    where
        'a: 's,
    {
        let stand_ins = matches
            .into_iter()
            .filter_map(|it| Some((self.left_out.get_key_value(it.relation.rival()?)?, identity(it))));
        BTreeSet::from_iter(stand_ins).iter().map(|((_, count), _)| **count).sum()
    }

    /// The objects of the subject's kind that have its selector. The subject may be among them.
    pub fn twins(&self) -> Vec<&'a SelectorObject> {
        if let Some(shared) = self.shared {
            return shared.twins.iter().copied().take(SAMPLE).collect();
        }
        let Self { subject, context, .. } = self;
        let candidates = context.view.selecting_within(&Vec::from_iter(subject.main.selector.labels.iter()));
        let twins =
            candidates.filter(|other| other.kind == subject.kind && other.main.selector == subject.main.selector);
        twins.take(context.limits.selectors).collect()
    }
}
