//! The protocol of Maelstrom, Jepsen's workbench for distributed systems. Each message is one line
//! of JSON, of the form `{src, dest, body}`.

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

/// The sender of a request, with all that is needed to address a reply to it.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) name: String,
    /// The `dest` of the request, which becomes the `src` of the reply.
    called: String,
    msg_id: Option<Json>,
}

/// The body of an incoming message, from a client, an operator or another node.
#[derive(Serialize, Deserialize, VariantNames)]
#[serde(tag = "type", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Request {
    Init(Init),
    // Client operations of Maelstrom's workload `lin-kv`, a linearizable key-value store.
    Read { key: Json },
    Write { key: Json, value: Json },
    Cas { key: Json, from: Json, to: Json, create_if_not_exists: Option<bool> },
    // Membership changes and leadership transfer. These are additions to Maelstrom's protocol.
    Add { node: String },
    Remove { node: String },
    Reshape { voters: Vec<String>, learners: Option<Vec<String>> },
    Transfer { node: String },
    // Messages between nodes: a Raft message, a client command that is forwarded to the leader, and
    // the result of a forwarded command.
    Raft { message: Json },
    Forward { command: Command },
    Answer { client: ClientId, sequence: u32, answer: Answer },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Init {
    pub(crate) node_id: String,
    pub(crate) node_ids: Vec<String>,
    /// The initial voters. If this is absent, every node in `node_ids` is a voter.
    pub(crate) voters: Option<Vec<String>>,
    /// The Raft options that differ from the defaults.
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

/// An error reply, with one of Maelstrom's error codes. After code 0 (timeout) or 13 (crash), the
/// operation may or may not have taken effect. Every other code guarantees that it did not.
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

/// Parses one line of input. Returns `None` if the line must get no reply, because it is blank, too
/// long, not a message with a sender, or itself an error. Except for a blank line, the reason is
/// logged to standard error.
pub(crate) fn parse(line: &[u8]) -> Option<(Caller, Result<Request, Refusal>)> {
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
    // Never reply to an error, or two nodes could exchange errors for ever.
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
    Some((caller, request))
}

/// A buffer of outgoing messages, which `flush` writes to standard output.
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
