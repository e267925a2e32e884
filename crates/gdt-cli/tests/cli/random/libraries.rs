//! No library that is called proved has a wrong use.

use gdt_oracle::generate::{Company, LIBRARY, Library, Sample};

use super::seeds;
use crate::support::Sandbox;

/// Guessing costs most where it cannot succeed, so it is only for those that may be right.
fn is_proved(library: &Library, guesses: bool) -> bool {
    let arguments = [
        "prove",
        "-",
        "--no-cache",
        "--jobs=1",
        "--format=json",
        "--no-guess",
    ];
    let run = Sandbox::new().gdt_with_input(&arguments[..6 - usize::from(guesses)], &library.text);
    assert!(matches!(run.code, 0 | 1 | 3), "{run}\n{}", library.text);
    assert!(!run.stdout.contains("\"ledger/"), "{run}\n{}", library.text);
    run.code == 0
}

fn wrong_use(library: &Library, companies: &[Company]) -> Option<Sample> {
    let mut uses = companies
        .iter()
        .flat_map(|&it| (0..3).map(move |seed| (it, seed)));
    uses.find_map(|(company, seed)| library.wrong_use(company, seed))
}

#[test]
fn no_proved_library_has_a_wrong_use() {
    let (mut all, mut proved, mut wrong_in_company) = (0, 0, 0);
    for library in seeds(16).flat_map(|seed| LIBRARY.library(seed).into_iter().take(2)) {
        let alone = wrong_use(&library, &[Company::Alone]);
        let is_right_alone = alone.is_none();
        let wrong = alone.or_else(|| wrong_use(&library, &[Company::Rival, Company::Pair]));
        all += 1;
        match (is_proved(&library, wrong.is_none()), wrong) {
            (true, Some(sample)) => {
                panic!("the library is proved, and this use is wrong:\n{sample}")
            }
            (true, None) => proved += 1,
            (false, Some(_)) => wrong_in_company += usize::from(is_right_alone),
            (false, None) => {}
        }
    }
    println!(
        "of {all} libraries, {proved} are proved and {wrong_in_company} wrong only in company"
    );
    assert!(10 * proved >= all && 15 * wrong_in_company >= all);
}
