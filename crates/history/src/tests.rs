//! Tests of reading, which need both notations.

use bumpalo::Bump;
use simulator::oracle::linearizability::{Action, Op};

use crate::appends::Appends;
use crate::datum::Datum;
use crate::dialect::REGISTER;
use crate::event::Event;
use crate::file::HistoryFile;
use crate::key::{ABSENT, Effect, KeyHistory};
use crate::scanner::Scanner;
use crate::syntax::read_event;

const EDN: &str = "{:process 0, :type :invoke, :f :write, :value 1}
{:process 1, :type :invoke, :f :cas, :value [1 2]}
{:process 1, :type :ok, :f :cas, :value [1 2]}
{:process 1, :type :invoke, :f :read, :value nil}
{:process 1, :type :ok, :f :read, :value 2}";

const JSON: &str = r#"{"process":0,"type":"invoke","f":"write","value":1}
{"process":1,"type":"invoke","f":"cas","value":[1,2]}
{"process":1,"type":"ok","f":"cas","value":[1,2]}
{"process":1,"type":"invoke","f":"read","value":null}
{"process":1,"type":"ok","f":"read","value":2}"#;

/// Describes each operation of a history by its key, its effect, and the ranks of its call and its
/// answer among those of all the key's operations.
fn operations(text: &str) -> Vec<String> {
    let arena = Bump::new();
    let history = HistoryFile::parse(text, Datum::Null, &arena).unwrap();
    history.keys.iter().flat_map(|key| key.ops.iter().map(|op| describe(key, op))).collect()
}

fn describe(key: &KeyHistory<'_>, op: &Op) -> String {
    let value = |number| key.numbers.iter().find(|it| *it.1 == number).unwrap().0.to_json();
    let rank = |instant| {
        let all = key.ops.iter().flat_map(|op| [op.call].into_iter().chain(op.answer));
        all.filter(|&other| other < instant).count()
    };
    let effect = match op.action {
        Action::Get(read) => format!("get {}", value(read)),
        Action::Put(new) => format!("put {}", value(new)),
        Action::Swap { expected, new } => format!("swap {} {}", value(expected), value(new)),
        Action::Mismatch(expected) => format!("mismatch {}", value(expected)),
        other => unreachable!("no sample has {other:?}"),
    };
    format!("{}: {effect}, {} to {:?}", key.name.to_json(), rank(op.call), op.answer.map(rank))
}

fn expected_on(key: Datum<'_>) -> [String; 3] {
    ["put 1, 0 to None", "swap 1 2, 1 to Some(2)", "get 2, 3 to Some(4)"]
        .map(|operation| format!("{}: {operation}", key.to_json()))
}

fn refusal(text: &str) -> String {
    format!("{:#}", crate::check(text, None).err().unwrap())
}

/// Returns the sample `EDN` with each value `V` replaced by `[7 V]`, which is how Jepsen writes an
/// operation on the key 7.
fn with_independent_keys() -> String {
    EDN.replace(":value ", ":value [7 ").replace('}', "]}")
}

#[test]
fn every_way_to_write_a_history_gives_the_same_operations() {
    for text in [
        EDN.to_owned(),
        format!("; {{a comment}}\n[{EDN}] ; another"),
        format!("({})", EDN.replace('\n', " ; why\r\n\r\n")),
        EDN.replace('{', "#jepsen.history.Op{:error #{[:a \"}\"] 1.5}\n"),
        EDN.replace('{', r#"{:a 12N :b 1.5M :c ##Inf :d #"r\d" :e "\u00e9" :g 1/2 :h \a :i #object[a.B 0x1f "b"] :j #:k{:l #'m/n} "#),
        EDN.replace(":value 2", ":value 2N"),
        EDN.replace('{', &format!("{{:note \"{}\\n\" ", "é".repeat(5000))),
        JSON.to_owned(),
        format!("[{}]", JSON.replace('\n', ",")),
        JSON.replace('{', "{\n  ").replace("type", "Type").replace("read", "GET"),
    ] {
        assert_eq!(operations(&text), expected_on(REGISTER), "{text}");
    }
}

#[test]
fn a_key_is_a_field_or_the_first_half_of_each_value() {
    assert_eq!(operations(&EDN.replace('{', "{:key 7 ")), expected_on(Datum::Integer(7)));
    assert_eq!(operations(&with_independent_keys()), expected_on(Datum::Integer(7)));
}

#[test]
fn the_nemesis_and_what_failed_are_left_out() {
    let text = format!(
        "{}
        {{:process :nemesis, :type :info, :f :start-partition, :value [:isolated {{\"n1\" #{{}}}}]}}
                {{:process :checker, :type :info, :f :start}}
        {{:process 0, :type :fail, :f :write, :value :timed-out}}",
        with_independent_keys()
    );
    assert_eq!(operations(&text), ["7: swap 1 2, 0 to Some(1)", "7: get 2, 2 to Some(3)"]);
}

#[test]
fn what_cannot_be_judged_is_refused_by_name() {
    let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    for (text, cause) in [
        ("[]".to_owned(), "no operations"),
        ("INFO jepsen.util - 0\t:invoke\t:read\tnil".to_owned(), "Jepsen text log"),
        ("process,type,f,value".to_owned(), "no JSON object and no EDN map"),
        (EDN.replace(":write", ":txn"), "line 1: this is a history of transactions"),
        (EDN.replace(":cas", ":enqueue"), "line 2: `enqueue` cannot be judged"),
        (EDN.replace(":write", ":append"), "`append` joins strings"),
        (EDN.replace(":value 2", ":value #{1 2}"), "[1,2] is a collection"),
        (with_independent_keys().replace("[7 nil]", "nil"), "every call must be [key value]"),
        (with_independent_keys().replace("[7 2]", "[8 2]"), "for another key"),
        (EDN.replace(":f :cas", ":key 7 :f :cas"), "`key` is missing"),
        (format!("[{EDN}"), "truncated"),
        (format!("[{EDN}] {EDN}"), "line 5: text follows the list"),
        (EDN[..EDN.len() - 1].to_owned(), "line 5: it is not whole EDN"),
        (JSON[..JSON.len() - 1].to_owned(), "line 5: it is not whole JSON"),
        (EDN.replace("nil", &"#tag ".repeat(100_000)), "past the limit of 128 levels"),
        (EDN.replace("nil", &nested), "past the limit of 128 levels"),
    ] {
        let error = refusal(&text);
        assert!(error.contains(cause), "`{cause}` is not in: {error}");
    }
}

#[test]
fn a_file_that_says_swapped_must_say_it_each_time() {
    let declined = r#"{"process":2,"type":"invoke","f":"cas","value":[5,6]}
        {"process":2,"type":"ok","f":"cas","value":[5,6],"swapped":false}"#;
    assert_eq!(operations(declined), [r#""register": mismatch 5, 0 to Some(1)"#]);
    assert!(refusal(&format!("{JSON}{declined}")).contains("line 2: if one completed cas has"));
}

#[test]
fn of_several_senseless_calls_the_first_invoked_is_named() {
    let text = "{:process 0 :type :invoke :f :cas :value 1}
        {:process 1 :type :invoke :f :cas :value 2}
        {:process 1 :type :ok :f :cas :value 2}";
    assert!(refusal(text).starts_with("the call of line 1:"));
}

#[test]
fn the_scanner_reads_an_event_as_the_libraries_do_or_not_at_all() {
    let samples = [
        r#"{:index 10, :time 1.25, :type :ok, :process 0, :f :cas, :value [-7 [nil "é b"]]}"#,
        r#"#jepsen.history.Op{:Type :fail :a_b true :a-c [] :error :x/y? :key 9223372036854775807}"#,
        r#"{"time":0.5,"type":"ok", "Key" : "é", "value":[10,[null,-3]],"swapped":false,"tim":[]}"#,
    ];
    let pieces = Vec::from_iter(" ,\n\t:;\"\\[]{}#-_+./'@019abefMNrxé\u{a0}".chars());
    let (mut random, mut scanned) = (fastrand::Rng::with_seed(1), 0);
    for round in 0..30_000 {
        let mut text = Vec::from_iter(samples[round % samples.len()].chars());
        let edits = round / samples.len() % 4;
        for _ in 0..edits {
            let at = random.usize(..text.len());
            let piece = random.bool().then(|| pieces[random.usize(..pieces.len())]);
            text.splice(at..at + random.usize(..2), piece);
        }
        let (text, arena) = (String::from_iter(text), Bump::new());
        let (mut ours, mut theirs) = (Event::default(), Event::default());
        let Some(length) = Scanner::new(&arena).read(&text, &mut ours) else {
            assert!(edits > 0, "{text} is simple");
            continue;
        };
        assert_eq!(read_event(&text, &mut theirs, &arena).ok(), Some(length), "{text}");
        assert_eq!(ours, theirs, "{text}");
        scanned += 1;
    }
    assert!((10_000..25_000).contains(&scanned), "{scanned} scanned: both cases must be common");
}

#[test]
fn appends_give_the_number_of_a_read_exactly_when_they_spell_it() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..500 {
        let mut word =
            |most| String::from_iter((0..random.usize(..=most)).map(|_| random.char('a'..='b')));
        let (suffixes, reads) = ([2; 4].map(&mut word), [5; 8].map(&mut word));
        let mut key = KeyHistory::new(REGISTER);
        suffixes.iter().for_each(|it| key.add(Effect::Append(Datum::Text(it)), 0, None));
        reads.iter().for_each(|it| key.add(Effect::Get(Datum::Text(it)), 0, None));
        let number = |text| key.numbers[&Datum::Text(text)];
        let (mut appends, mut value, mut spelt) = (Appends::of(&key), ABSENT, String::new());
        for suffix in &suffixes {
            value = appends.join(value, number(suffix));
            spelt += suffix;
            assert!(reads.iter().all(|read| (number(read) == value) == (*read == spelt)));
        }
    }
}
