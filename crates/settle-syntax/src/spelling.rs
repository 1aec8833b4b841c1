//! Which name a wrong one was meant to be.

/// The candidate that `given` is most likely a misspelling of.
pub fn did_you_mean<S: AsRef<str>>(given: &str, candidates: impl IntoIterator<Item = S>) -> Option<String> {
    candidates
        .into_iter()
        .filter_map(|candidate| Some((slips(given, candidate.as_ref())?, candidate)))
        .min_by_key(|(slips, _)| *slips)
        .map(|(_, candidate)| candidate.as_ref().to_owned())
}

/// How many slips of the hand lead from one name to the other. `None` if they look like names of two things.
fn slips(given: &str, candidate: &str) -> Option<usize> {
    if given.len().abs_diff(candidate.len()) > tolerance(given) || given == candidate {
        return None;
    }
    let (ours, theirs) = differing_words(given, candidate);
    let distance = strsim::osa_distance(ours, theirs);
    // As in `service-12` and `service-13`.
    let is_renumbered =
        numbers(ours).next().is_some() && numbers(theirs).next().is_some() && !numbers(ours).eq(numbers(theirs));
    // Any two words of a letter or two are a slip apart, as in `zone_a` and `zone_b`.
    let (our_length, their_length) = (ours.chars().count(), theirs.chars().count());
    let is_other_short_word = our_length.max(their_length) <= 2
        && (our_length == their_length || ours == given)
        && !ours.eq_ignore_ascii_case(theirs)
        && !ours.chars().rev().eq(theirs.chars());
    (distance <= tolerance(ours) && !is_renumbered && !is_other_short_word).then_some(distance)
}

fn tolerance(text: &str) -> usize {
    (text.len() / 3).clamp(1, 3)
}

fn numbers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty())
}

/// Both names without the words that they share at either end, which say nothing of how alike the rest is.
fn differing_words<'a>(mut ours: &'a str, mut theirs: &'a str) -> (&'a str, &'a str) {
    let is_separator = |c: char| !c.is_alphanumeric();
    while let Some((a, b)) = ours.split_once(is_separator).zip(theirs.split_once(is_separator))
        && ours[..ours.len() - a.1.len()] == theirs[..theirs.len() - b.1.len()]
    {
        (ours, theirs) = (a.1, b.1);
    }
    while let Some((a, b)) = ours.rsplit_once(is_separator).zip(theirs.rsplit_once(is_separator))
        && ours[a.0.len()..] == theirs[b.0.len()..]
    {
        (ours, theirs) = (a.0, b.0);
    }
    (ours, theirs)
}
