"""Three nodes that follow a script instead of a protocol, so that a test knows what their story must say.

Each node takes the next line of its script at each of its timers. The argument names the script.
"""

import json
import sys


def ballot(term, vote, role="follower"):
    return {"role": role, "out": [{"write": [{"ballot": {"term": term, "vote": vote}}]}, {"sync": {}}]}


def digested(digest):
    return {"out": [{"digested": {"index": 1, "digest": digest}}]}


SCRIPTS = {
    # n1 stores its vote for n0 in two writes. n2's term falls, and it leads with the votes of term 1.
    "elections": [
        (2, ballot(1, 2, "candidate")),
        (1, ballot(1, 2)),
        (0, ballot(2, 0, "candidate")),
        (1, ballot(2, 2)),
        (1, ballot(2, 0)),
        (0, {"role": "leader"}),
        (2, ballot(3, None)),
        (2, ballot(2, None)),
        (2, {"role": "leader"}),
    ],
    # n1 really votes twice in term 2, for two nodes that both started an election in it.
    "two-votes": [
        (2, ballot(1, 2, "candidate")),
        (1, ballot(1, 2)),
        (0, ballot(2, 0, "candidate")),
        (2, ballot(2, 2, "candidate")),
        (1, ballot(2, 2)),
        (1, ballot(2, 0)),
        (0, {"role": "leader"}),
        (2, {"role": "leader"}),
    ],
    "panic": [(0, {"out": [{"send": {"to": 1, "body": "<b>poison</b>"}}]})],
    "panic-on-timer": [(0, {"out": [{"send": {"to": 1, "body": "ping"}}]}), (1, {"panic": "too late"})],
    "digests": [(0, digested(0xAA)), (1, digested(0xBB))],
}
GREETING = {"protocol": 1, "name": "scripted", "level": "storage", "config_rule": "on_append"}
PAUSE_MS = 200
script, roles = [], {}

for line in sys.stdin:
    [(call, body)] = json.loads(line).items()
    if call == "hello":
        answer = GREETING
    elif call == "begin":
        script = [(PAUSE_MS * (place + 1), *step) for place, step in enumerate(SCRIPTS[sys.argv[1]])]
        roles, answer = {}, {"ready": {}}
    else:
        node, given = body["node"], body.get("input", {})
        answer = {"out": [], "role": roles.get(node, "follower"), "commit": 0}
        own = [step for step in script if step[1] == node]
        if "timer" in given:
            script.remove(own[0])
            answer |= own.pop(0)[2]
        elif "poison" in str(given):
            answer["panic"] = "it cannot read that"
        roles[node], answer["deadline"] = answer["role"], own[0][0] if own else None
    print(json.dumps(answer), flush=True)
