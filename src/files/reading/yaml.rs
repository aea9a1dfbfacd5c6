//! Builds nodes from YAML, with anchors and merge keys, and within limits.

use std::{borrow::Cow, collections::HashMap};

use serde_saphyr::granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, StrInput};

use super::{
    Mistake,
    node::{Content, MAX_DEPTH, MapEntry, Node},
    scalar,
};

/// What the aliases of one file may add to it, in bytes. Each value counts for a few more.
pub const MAX_EXPANSION: usize = 64 << 20;
/// Each fault that is mended in a document costs two more passes over it.
const MOST_MENDED: usize = 1000;
const BYTES_PER_VALUE: usize = 16;

/// Reads every document of a text that begins on `first_line`.
pub fn parse(text: &str, first_line: usize, expansion: &mut usize) -> Result<Vec<Node>, Mistake> {
    let mut text = Cow::Borrowed(text);
    let mut parsed = parse_strictly(&text, first_line, expansion);
    // kubectl takes two things that YAML forbids. Only the parser knows where they are, so each is mended at its fault.
    for _ in 0..MOST_MENDED {
        let Some(mended) = parsed.as_ref().err().and_then(|_| without_its_first_fault(&text)) else { break };
        text = mended.into();
        parsed = parse_strictly(&text, first_line, expansion);
    }
    parsed
}

/// The same text, if its first fault is a comment with no space before it, or a tab that begins a line within brackets.
fn without_its_first_fault(text: &str) -> Option<String> {
    let error = parser(text).find_map(Result::err)?;
    let (at, _) = text.char_indices().nth(error.marker().index())?;
    let (before, after) = text.split_at(at);
    if after.starts_with('#') && before.ends_with(['"', '\'', ']', '}', '[', '{', ',', '|', '>', '-']) {
        return Some([before, " ", after].concat());
    }
    let (earlier_lines, indentation) = before.rsplit_once('\n')?;
    let is_a_tab = *error.kind() == ErrorKind::TabInBlockIndentation;
    // The lines before it have no fault of their own, so they fail only if they leave a bracket open.
    let is_in_brackets = parser(earlier_lines).any(|event| event.is_err());
    (is_a_tab && is_in_brackets).then(|| [earlier_lines, "\n", &indentation.replace('\t', " "), after].concat())
}

fn parser(text: &str) -> Parser<'_, StrInput<'_>> {
    let mut options = Options::default();
    (options.flow_nesting_limit, options.block_nesting_limit) = (2 * MAX_DEPTH, 2 * MAX_DEPTH);
    // kubectl takes a flow collection or a quoted string whose later lines are indented too little.
    (options.strict_indentation, options.emit_comments) = (false, false);
    Parser::new_from_str_with_options(text, options)
}

fn parse_strictly(text: &str, first_line: usize, expansion: &mut usize) -> Result<Vec<Node>, Mistake> {
    let mut reader = Reader { parser: parser(text), first_line, anchors: HashMap::new(), bytes: 0, expansion };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (event, line) if event.is_node() => documents.push(reader.node(event, line, 0)?.0),
            _ => {}
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    first_line: usize,
    /// Each with its height, and its size once written out.
    anchors: HashMap<usize, (Node, usize, usize)>,
    /// The size of all that has been read, once written out.
    bytes: usize,
    expansion: &'a mut usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, usize), Mistake> {
        let line = |line: usize| self.first_line + line.saturating_sub(1);
        match self.parser.next() {
            Some(Ok((event, span))) => Ok((event, line(span.start.line()))),
            Some(Err(error)) => Err(Mistake(line(error.marker().line()), format!("not valid YAML: {}", error.info()))),
            None => Ok((Event::StreamEnd, self.first_line)),
        }
    }

    /// The node that begins with this event, and its height.
    fn node(&mut self, event: Event<'a>, line: usize, depth: usize) -> Result<(Node, usize), Mistake> {
        let (anchor, before) = (event.anchor_id(), self.bytes);
        self.bytes += BYTES_PER_VALUE;
        let (content, height) = match event {
            _ if depth > MAX_DEPTH => return Err(too_deep(line)),
            Event::Scalar(text, style, _, tag) => {
                self.bytes += text.len();
                let is_text = tag.map_or(style != ScalarStyle::Plain, |tag| {
                    !matches!(tag.suffix(), "int" | "bool" | "float" | "null")
                });
                let value = if is_text { None } else { scalar::resolve(&text) };
                (value.map_or_else(|| Content::Text(text.into()), Content::Scalar), 0)
            }
            Event::Alias(anchor) => self.alias(anchor, line, depth)?,
            Event::SequenceStart(..) => {
                self.children(depth).map(|(items, height)| (Content::List(items.into()), height))?
            }
            Event::MappingStart(..) => {
                self.children(depth).and_then(|(children, height)| Ok((map(&children)?, height)))?
            }
            _ => return Err(Mistake(line, "not valid YAML: it ends too soon".into())),
        };
        let node = Node { line, content };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, (node.clone(), height, self.bytes - before));
        }
        Ok((node, height))
    }

    fn children(&mut self, depth: usize) -> Result<(Vec<Node>, usize), Mistake> {
        let (mut children, mut tallest) = (Vec::new(), 0);
        loop {
            let (event, line) = self.next()?;
            if matches!(event, Event::SequenceEnd | Event::MappingEnd) {
                return Ok((children, tallest + 1));
            }
            let (child, height) = self.node(event, line, depth + 1)?;
            tallest = tallest.max(height);
            children.push(child);
        }
    }

    fn alias(&mut self, anchor: usize, line: usize, depth: usize) -> Result<(Content, usize), Mistake> {
        let (node, height, bytes) =
            self.anchors.get(&anchor).ok_or_else(|| Mistake(line, "an alias is inside its own anchor".into()))?;
        self.bytes += bytes;
        *self.expansion += bytes;
        if *self.expansion > MAX_EXPANSION {
            return Err(Mistake(line, format!("aliases expand to more than {} MiB", MAX_EXPANSION >> 20)));
        }
        if depth + height > MAX_DEPTH { Err(too_deep(line)) } else { Ok((node.content.clone(), *height)) }
    }
}

pub fn too_deep(line: usize) -> Mistake {
    Mistake(line, format!("nested more than {MAX_DEPTH} levels deep"))
}

/// Pairs keys with values. As in kubectl, a merge overrides the keys above it, and of several merged
/// maps the first wins.
fn map(children: &[Node]) -> Result<Content, Mistake> {
    let mut entries = Vec::new();
    for [key, value] in children.as_chunks().0 {
        let text = match &key.content {
            Content::Text(text) => text.clone(),
            Content::Scalar(value) => value.to_string().into(),
            _ => {
                return Err(Mistake(key.line, "a key is a map or a list".into()));
            }
        };
        if &*text != "<<" {
            entries.push(MapEntry { key: text, line: key.line, value: value.clone() });
            continue;
        }
        let sources = if value.is_list() { value.items() } else { std::slice::from_ref(value) };
        if !sources.iter().all(|source| matches!(source.content, Content::Map(_))) {
            return Err(Mistake(key.line, "`<<` can merge only a map, or a list of maps".into()));
        }
        entries.extend(sources.iter().rev().flat_map(Node::entries).cloned());
    }
    Ok(Content::map(entries))
}
