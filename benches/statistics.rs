//! Medians, and their spread over rounds.

pub fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// The median, and the middle half.
pub fn spread(values: &[f64]) -> String {
    format!("{:.2} ({:.2} to {:.2})", median(values), quantile(values, 0.25), quantile(values, 0.75))
}

/// Round by round, so that a busy moment affects both sides.
pub fn ratio(numerators: &[f64], denominators: &[f64]) -> String {
    spread(&Vec::from_iter(numerators.iter().zip(denominators).map(|(a, b)| a / b)))
}

/// Measures each of `N` things in turn, round after round, after one round to warm up.
pub fn interleave<const N: usize>(rounds: usize, mut measure: impl FnMut(usize) -> f64) -> [Vec<f64>; N] {
    let mut results = [const { Vec::new() }; N];
    for round in 0..=rounds {
        let mut order = Vec::from_iter((0..N).map(|turn| (turn + round) % N));
        // Each warms the caches for the next, so none may always come after the same one.
        if (round / N) % 2 == 1 {
            order.reverse();
        }
        for which in order {
            let value = measure(which);
            results[which].extend((round > 0).then_some(value));
        }
    }
    results
}
