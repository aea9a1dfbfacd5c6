//! The rule `selects-everything`.

use super::*;

#[test]
fn a_selector_that_loses_its_labels_is_warned_and_one_that_is_written_empty_is_not() {
    let labels = json!({"app": "shop"});
    for (subject, field) in [
        (budget("shop", labels.clone()), "/spec/selector"),
        (network_policy("shop", labels.clone()), "/spec/podSelector"),
        (monitor("PodMonitor", "shop", labels.clone()), "/spec/selector"),
    ] {
        let holding = |selector: Value| World::new("").holding([subject.clone().with(field, selector)]);
        for lost in
            [labels.clone(), json!({"matchLabels": null, "app": "shop"}), json!({"matchLabels": {}, "app": "shop"})]
        {
            assert_has(&holding(lost).audited(), "selects every pod");
        }
        for kept in [json!({}), json!({"matchLabels": labels, "tier": "web"})] {
            assert!(holding(kept).audit().is_empty());
        }
    }
}
