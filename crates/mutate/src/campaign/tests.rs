//! Tests how the files that users edit are read: the accepted survivors and `mutants.csv`.

use super::accepted::Accepted;
use super::selection::alive_ids;

#[test]
fn a_reason_is_shared_by_its_ids_and_must_be_the_only_one() {
    let group = "[[accepted]]\r\nreason = '''Only\r\n  slower.'''\r\nids = ['a', ' B ']\r\n";
    let accepted = Accepted::parse(group).unwrap();
    assert_eq!(["a", "b", "c"].map(|id| accepted.reason(id).is_some()), [true, true, false]);
    assert_eq!(accepted.reason("a"), Some("Only slower."));
    let twice = Accepted::parse(&group.repeat(2)).err().unwrap();
    assert!(twice.to_string().contains("listed twice"));
}

#[test]
fn an_earlier_table_is_read_as_a_spreadsheet_saves_it() {
    let saved = "Mutants\r\n\r\nStatus; ID\r\nSurvived;a\r\n;\r\ncaught;b\r\nunreached ;c\r\n";
    assert_eq!(Vec::from_iter(alive_ids(saved).unwrap()), ["a", "c"]);
    assert!(alive_ids("id,status\na,survi").is_err());
    assert!(alive_ids("variant,world\na,b").is_err());
}

#[test]
fn a_mutant_that_only_the_simulator_caught_is_still_alive() {
    let audit = "id,status,tests\na,caught,passed\nb,caught,failed\nc,survived,timeout\n";
    assert_eq!(Vec::from_iter(alive_ids(audit).unwrap()), ["a"]);
}
