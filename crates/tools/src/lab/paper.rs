//! Says which rule of the Raft paper a lab solution has probably broken, given its first failure.

use simulator::oracle::Check;

use crate::hunt::Find;

const FIGURE_13: &str = "Figure 13, steps 6 and 7: after InstallSnapshot, keep the rest of the log only if the log has an entry with the snapshot's last index and last term. Otherwise discard the entire log. Ignore a snapshot that ends at or before commitIndex.";

pub(super) fn explain(find: &Find) -> String {
    format!("{}\nIn the paper's terms: {}\n", find.breach(), rule_of(find))
}

fn rule_of(find: &Find) -> &'static str {
    let input = find.cause.input.as_deref().unwrap_or_default();
    let (installs, starts) = (input.to_lowercase().contains("snapshot"), input == "starting");
    match find.check_fired() {
        Check::OwnRule => rule_of_the_lab(&find.cause.what),
        Check::NodePanic => {
            "No rule of Figure 2 lets a server stop. An index that is out of range usually means that a late or reordered message names an entry which the log has lost, to a snapshot or to a truncation."
        }
        Check::Liveness | Check::CatchUp if find.cause.what.contains("no leader") => {
            "Figure 2, Followers and Candidates, and section 5.2: a server that hears from no leader starts an election, with a new random timeout each time. Reset that timer only when you start an election, grant a vote, or get AppendEntries from the current leader."
        }
        Check::Liveness | Check::CatchUp | Check::RunawayTraffic => {
            "Figure 2, Rules for Servers: if AppendEntries fails because of log inconsistency, the leader decrements nextIndex and retries, so every follower catches up in the end. Look at the exchange that repeats. A follower whose snapshot is past prevLogIndex must not refuse for ever, nextIndex must not pass the end of the leader's log, and no goroutine may block on applyCh or on an RPC while it holds the lock."
        }
        _ if starts => {
            "Figure 2, State: currentTerm, votedFor and the log are updated on stable storage before responding to RPCs. Persist after every change to them, and restore all of them, together with the snapshot's last index and term."
        }
        Check::TermRegression => {
            "Figure 2, State: currentTerm increases monotonically. Ignore a request or a reply from an earlier term."
        }
        Check::VoteSafety | Check::ElectionSafety => {
            "Figure 2, RequestVote RPC, step 2: a server grants at most one vote in a term. So clear votedFor only when currentTerm rises, and never when a server steps down or hears from a leader in the same term."
        }
        Check::ElectedByQuorum => {
            "Figure 2, Candidates: a candidate becomes leader only with votes from a majority in its current term. When a reply arrives, check that you are still a candidate in the term of that request."
        }
        _ if installs => FIGURE_13,
        Check::LogMatching | Check::HonestAcks => {
            "Figure 2, AppendEntries RPC, steps 2 to 4: reply false unless the log has an entry at prevLogIndex whose term is prevLogTerm. Then delete the first conflicting entry and all that follow it, and append the new entries at their own indexes."
        }
        Check::KeptPromises | Check::CommittedEntryChanged | Check::DurableReplies => {
            "Figure 2, AppendEntries RPC, step 3: delete entries only if one of them conflicts with a new entry. A late AppendEntries may carry fewer entries than the follower already has, and must not shorten its log. Reject any request from an earlier term (step 1), and take up the term of any request from a later one (Rules for Servers)."
        }
        Check::CommitBeyondLog | Check::StateMachineSafety | Check::ReplicaDigest => {
            "Figure 2, AppendEntries RPC, step 5: set commitIndex to the smaller of leaderCommit and the index of the last new entry. That is prevLogIndex + len(entries), and not the end of the follower's log, which may hold entries that the leader has not checked."
        }
        Check::DurableCommit | Check::Electability => {
            "Figure 2, Leaders: commit index N only if a majority of matchIndex is at least N, and log[N].term equals currentTerm (Figure 8). Set matchIndex from the request that you sent, reset it at each election, and ignore replies to requests of earlier terms."
        }
        Check::LeaderCompleteness => {
            "Figure 2, RequestVote RPC, step 2, and section 5.4.1: vote only for a candidate whose log is at least as up to date, comparing the last terms first and then the last indexes. After a snapshot, those may be the snapshot's. A leader must also commit only entries of its own term by counting (Figure 8)."
        }
        Check::LeaderAppendOnly => {
            "Figure 3, Leader Append-Only: a leader never overwrites or deletes entries in its log. Step down before you accept another leader's entries."
        }
        Check::CommitRegression | Check::SnapshotSanity => FIGURE_13,
        Check::ApplyOrder => {
            "Figure 2, All Servers: apply an entry only if commitIndex has reached it, and apply entries in order."
        }
        check => check.rule(),
    }
}

fn rule_of_the_lab(cause: &str) -> &'static str {
    if cause.contains("snapshots-move-forward") {
        "Figure 13, step 8, resets the state machine to the snapshot, so a snapshot must never be older than what the service has applied. Let one goroutine send both commands and snapshots on applyCh, and drop a snapshot that lastApplied has passed."
    } else if cause.contains("saves-its-snapshot") {
        "Section 7 and Figure 13, step 5: the snapshot replaces the entries that it covers, so it must be saved in the same call as the shortened log, and every later save must keep it. Ignore a snapshot that is older than the one that you have."
    } else if cause.contains("applies-in-order") {
        "Figure 2, All Servers: increment lastApplied and apply log[lastApplied], one entry after another. A snapshot moves lastApplied too (Figure 13, step 8), so one goroutine should send both commands and snapshots on applyCh, in that order. After a restart, begin just after the saved snapshot."
    } else {
        "Figure 2, All Servers: apply log[lastApplied]. The command on applyCh was not the log's entry at that index."
    }
}
