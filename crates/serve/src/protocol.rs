//! Maelstrom's protocol: one JSON object a line, `{src, dest, body}`.

use std::io::{self, Write};

use contract::subject::{Answer, ClientId, Command};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use strum::VariantNames;

pub(crate) const MAX_LINE_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Envelope<Name, Body> {
    src: Name,
    dest: Name,
    body: Body,
}

/// Where a reply goes.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) name: String,
    /// The name by which it called this node.
    called: String,
    msg_id: Option<Json>,
}

pub(crate) struct Incoming {
    pub(crate) caller: Caller,
    pub(crate) request: Result<Request, Refusal>,
}

/// The body of a line that this node acts on.
#[derive(Serialize, Deserialize, VariantNames)]
#[serde(tag = "type", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Request {
    Init(Init),
    // The workload `lin-kv`.
    Read { key: Json },
    Write { key: Json, value: Json },
    Cas { key: Json, from: Json, to: Json, create_if_not_exists: Option<bool> },
    // The operator's orders, which are ours and not Maelstrom's.
    Add { node: String },
    Remove { node: String },
    Reshape { voters: Vec<String>, learners: Option<Vec<String>> },
    Transfer { node: String },
    // Between servers.
    Raft { message: Json },
    Forward { command: Command },
    Answer { client: ClientId, sequence: u32, answer: Answer },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Init {
    pub(crate) node_id: String,
    pub(crate) node_ids: Vec<String>,
    /// The first voters, if not every node is one.
    pub(crate) voters: Option<Vec<String>>,
    /// Options that differ from the usual ones.
    #[serde(default)]
    pub(crate) raft: Map<String, Json>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Response {
    InitOk,
    ReadOk { value: u32 },
    WriteOk,
    CasOk,
    AddOk,
    RemoveOk,
    ReshapeOk,
    TransferOk,
    Error(Refusal),
}

/// An error, with one of Maelstrom's codes. All but 0 and 13 promise that nothing happened.
#[derive(Serialize)]
pub(crate) struct Refusal {
    code: u8,
    pub(crate) text: String,
}

macro_rules! codes {
    ($($name:ident = $code:literal,)*) => {
        impl Refusal {$(
            pub(crate) fn $name(text: impl ToString) -> Self {
                Self { code: $code, text: text.to_string() }
            }
        )*}
    };
}

codes! {
    timeout = 0,
    unsupported = 10,
    unavailable = 11,
    malformed = 12,
    crash = 13,
    missing_key = 20,
    failed_compare = 22,
}

impl Refusal {
    pub(crate) fn is_crash(&self) -> bool {
        self.code == Self::crash("").code
    }
}

pub(crate) fn log(error: &str) {
    _ = writeln!(io::stderr(), "error: {error}");
}

/// `None` if there is nobody to reply to. The reason then goes to standard error.
pub(crate) fn parse(line: &[u8]) -> Option<Incoming> {
    if line.len() > MAX_LINE_BYTES {
        log("a line is past the limit of 1 MiB, and was skipped");
        return None;
    }
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return None;
    }
    let Envelope::<String, Json> { src, dest, body } = serde_json::from_slice(line)
        .inspect_err(|error| log(&format!("a line is not JSON with src, dest and body: {error}")))
        .ok()?;
    // To answer an error with an error could go on for ever.
    if body["type"] == "error" {
        log(&format!("{src} reports {body}"));
        return None;
    }
    let caller = Caller { name: src, called: dest, msg_id: body.get("msg_id").cloned() };
    let request = match body["type"].as_str() {
        Some(kind) if Request::VARIANTS.contains(&kind) => {
            Request::deserialize(&body).map_err(Refusal::malformed)
        }
        Some(kind) => Err(Refusal::unsupported(format!(
            "`{kind}` is not supported: the workload is lin-kv, with read, write and cas"
        ))),
        None => Err(Refusal::malformed("the body needs a `type`")),
    };
    Some(Incoming { caller, request })
}

/// Lines on their way to standard output.
#[derive(Default)]
pub(crate) struct Outbox(Vec<u8>);

impl Outbox {
    pub(crate) fn send(&mut self, src: &str, dest: &str, body: impl Serialize) {
        serde_json::to_writer(&mut self.0, &Envelope { src, dest, body }).expect("a body is JSON");
        self.0.push(b'\n');
    }

    pub(crate) fn reply(&mut self, caller: &Caller, response: Response) {
        #[derive(Serialize)]
        struct ReplyBody<'a> {
            #[serde(flatten)]
            response: Response,
            #[serde(skip_serializing_if = "Option::is_none")]
            in_reply_to: Option<&'a Json>,
        }
        let body = ReplyBody { response, in_reply_to: caller.msg_id.as_ref() };
        self.send(&caller.called, &caller.name, body);
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        io::stdout().write_all(&std::mem::take(&mut self.0))
    }
}
