//! Checks that the JSON forms of messages and disk records do not change, because other processes
//! and later versions read them. The command `serve` stores records on disk and sends messages to
//! other processes, and the files that replay a failure name the kinds of messages.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::raft::Node;
use crate::raft::message::Message;
use crate::raft::storage::Record;
use crate::subject::Subject;

/// Reads a value, and checks that writing it gives the same JSON again.
fn round_trip<T: Serialize + DeserializeOwned>(form: Json) -> T {
    let value = T::deserialize(&form).unwrap_or_else(|error| panic!("{form}: {error}"));
    assert_eq!(json!(value), form);
    value
}

fn members() -> Json {
    json!({"voters": [0, 1, 2], "outgoing": [], "learners": []})
}

fn snapshot() -> Json {
    let store = json!({"values": [], "sessions": [], "digest": 0});
    json!({"last": {"term": 1, "index": 2}, "members": members(), "store": store})
}

#[test]
fn each_message_keeps_its_serialised_form_and_its_kind() {
    let (last, stamp) = (json!({"term": 1, "index": 2}), json!({"serial": 3, "sent": 4}));
    let read = json!({
        "sequence": 1, "value": 0, "expected": 0, "client": 0, "key": 0, "operation": "Get"
    });
    let bodies = [
        json!({"PreVote": {"last": last}}),
        json!("PreVoteGranted"),
        json!({"Vote": {"candidate": 0, "last": last, "forced": true}}),
        json!({"VoteGranted": {"candidate": 0}}),
        json!({"Append": {"previous": last, "entries": [], "commit": 1, "stamp": stamp}}),
        json!({"Install": {"snapshot": snapshot(), "stamp": stamp}}),
        json!({"Appended": {"fit": {"Matched": 2}, "stamp": stamp}}),
        json!({"Appended": {"fit": {"RetryFrom": 2}, "stamp": stamp}}),
        json!("StaleTerm"),
        json!("TimeoutNow"),
        json!({"ReadRequest": read}),
        json!({"ReadGranted": {"command": read, "index": 2}}),
        json!({"Chunk": {
            "last": last, "members": members(), "offset": 0, "parts": [], "is_final": true,
            "commit": 1, "stamp": stamp
        }}),
        json!({"ChunkWanted": {"offset": 1, "stamp": stamp}}),
    ];
    for body in bodies {
        let message: Message = round_trip(json!({"term": 5, "body": body}));
        let tag = body.as_str().or_else(|| Some(body.as_object()?.keys().next()?));
        assert_eq!(Node::message_kind(&message), tag);
    }
}

#[test]
fn each_record_keeps_its_serialised_form() {
    let hard_state = json!({"term": 1, "vote": 0});
    let log = json!({
        "base": {"term": 1, "index": 2}, "base_members": members(), "entries": [],
        "config": {"index": 2, "members": members()}
    });
    let records = [
        json!({"Ballot": hard_state}),
        json!({"Entry": [3, {"term": 1, "payload": "Noop"}]}),
        json!({"Cut": 3}),
        json!({"Checkpoint": {"ballot": hard_state, "snapshot": snapshot(), "log": log}}),
        json!({"Seal": {"unsynced": 2}}),
    ];
    for record in records {
        round_trip::<Record>(record);
    }
}
