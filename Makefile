# `make help` lists the targets. BIN=PATH uses an existing all-bugs binary instead of building one.

SUITE ?= core
SEEDS ?= 2000
ARGS ?=
COMMA := ,
TARGET := $(or $(CARGO_TARGET_DIR),target)
BIN ?= $(TARGET)/debug/raft-mutants
BUILD := $(if $(filter file,$(origin BIN)),all-bugs)

# A suite's committed files. Other settings write elsewhere, unless OUT says otherwise.
HOME_DIR := results$(if $(filter-out core,$(SUITE)),/$(SUITE))
USUAL := $(and $(filter 2000,$(SEEDS)),$(filter core field extended,$(SUITE)),$(if $(strip $(ARGS)),,yes))
OUT ?= $(if $(USUAL),$(HOME_DIR),$(TARGET)/results)
BASELINE ?= $(HOME_DIR)/baseline.csv
GATE_SEEDS ?= $(if $(filter file,$(origin SEEDS)),5000,$(SEEDS))
# The other suites have twice as many bugs.
BASELINE_SEEDS ?= 1000001..=$(if $(filter core,$(SUITE)),1020000,1010000)
CORRECT_RAFT := $(filter-out %/planted.rs,$(wildcard src/raft/*.rs))
LIBRARIES := raft-rs etcd hashicorp openraft pysyncobj
OLD_LIBRARIES := pysyncobj-0.3.11 pysyncobj-0.3.14
SUBJECTS ?= $(LIBRARIES)
# The crates that hold other people's libraries take minutes to build, so `.ci/run` tests them apart.
TESTED := --workspace --exclude raft-mutants-openraft --exclude raft-mutants-raft-rs --exclude raft-mutants-rivals
TEST = cargo test --locked $(TESTED) --features all-bugs,mutate
# An audit gets 30 CPU minutes.
FOR ?= $(shell echo $$((1800 / $$(getconf _NPROCESSORS_ONLN))))s
CONTROL_SEEDS ?= 2000001..=2250000
CONTROL_WORLDS ?= 100001..=105000

# The extended bugs are in code that only the world `rolling` uses.
WORLDS_core := --world all
WORLDS_field := --world all
WORLDS_extended := --world rolling
WORLDS_all := --world all,rolling
SWEEP = $(if $(findstring --world,$(ARGS)),,$(WORLDS_$(SUITE))) $(ARGS)

UPKEEP = cargo run --quiet --locked --package raft-mutants-upkeep -- --binary "$(BIN)"

# Exit code 3, a bug that survived, is for the gate to judge.
SURVIVORS_OK := || test $$? = 3

.NOTPARALLEL:
.PHONY: help all-bugs build matrix matrix-isolated test lint lint-raft-rs test-raft-rs gate baseline control witnesses studies \
	comparisons strategies ablation tables refresh bench porcupine build-times subjects libraries levels causes leaderboard mutate \
	mutate-build audit libraries-matrix incidents audit-speed

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{ printf "make %-16s %s\n", $$1, $$2 }'

all-bugs: ## target/debug/raft-mutants, with every bug; the other targets use it
	cargo build --locked --features all-bugs

build: ## target/release/raft-mutants, with every bug and all its code optimised
	cargo build --release --locked --features all-bugs

matrix: $(BUILD) ## The detection table (SEEDS, OUT, SUITE, ARGS)
	"$(BIN)" matrix --suite $(SUITE) --seeds $(SEEDS) --out "$(OUT)" $(SWEEP)

matrix-isolated: $(BUILD) ## The same files, from one build for each feature
	scripts/matrix-isolated.sh "$(BIN)" $(SUITE) "$(OUT)" --seeds $(SEEDS) $(SWEEP)

test: ## The tests of the Rust workspace, except those of the openraft kit and the examples (ARGS)
	$(TEST) $(ARGS)

lint: ## rustfmt, clippy and shellcheck
	cargo fmt --all --check
	cargo clippy --locked --no-default-features -- -D warnings
	cargo clippy --locked --workspace --exclude raft-mutants-raft-rs --all-targets --features all-bugs,mutate -- -D warnings
	shellcheck .ci/run scripts/*.sh

# These two are apart because the raft crate does not build everywhere (docs/libraries.md).
lint-raft-rs: ## clippy for the adapter of raft-rs
	cargo clippy --locked --package raft-mutants-raft-rs --all-targets -- -D warnings

test-raft-rs: ## The raft-rs adapter, its defects and its repros
	cargo test --locked --package raft-mutants-raft-rs

gate: $(BUILD) ## Sweep 5,000 seeds, and more for rare bugs, and judge them against the baseline (SUITE, SEEDS, ARGS)
	"$(BIN)" matrix --suite $(SUITE) --seeds $(GATE_SEEDS) --out "$(TARGET)/gate" $(SWEEP) || case $$? in 1 | 3) ;; *) exit 2 ;; esac
	"$(BIN)" gate --baseline "$(BASELINE)" "$(TARGET)/gate/matrix.csv" $(if $(strip $(ARGS)),,$(SURVIVORS_OK))
	$(if $(strip $(ARGS)),,$(UPKEEP) gate-rare-bugs "$(BASELINE)" --seeds $(GATE_SEEDS))

baseline: $(BUILD) ## A new baseline; significant drops need ACCEPT=1 (SUITE)
	"$(BIN)" matrix --suite $(SUITE) --seeds $(BASELINE_SEEDS) --out "$(TARGET)/baseline" $(SWEEP) $(SURVIVORS_OK)
	@test ! -e "$(BASELINE)" || "$(BIN)" gate --baseline "$(BASELINE)" "$(TARGET)/baseline/matrix.csv" \
		|| test "$(ACCEPT)" = 1 || { echo "The old baseline stays. Add ACCEPT=1 to replace it all the same."; exit 1; }
	cp "$(TARGET)/baseline/matrix.csv" "$(BASELINE).new" && mv "$(BASELINE).new" "$(BASELINE)"

control: $(BUILD) ## The correct Raft on 250,000 seeds of each world, and in 5,000 generated worlds
	$(UPKEEP) control --seeds $(CONTROL_SEEDS) -- $(ARGS) >"$(TARGET)/control.csv"
	$(if $(and $(filter file,$(origin CONTROL_SEEDS)),$(if $(strip $(ARGS)),,yes)),mv "$(TARGET)/control.csv" results/control.csv)
	"$(BIN)" stress --worlds $(CONTROL_WORLDS)

mutate: ## Every small mistake in our Raft; fails on a survivor without a reason (SEEDS, OUT, ARGS)
	$(if $(BUILD),cargo run --locked --features mutate --,"$(BIN)") mutate --files $(CORRECT_RAFT) crates/contract/src/kv.rs \
		--skip-calls digest,value_hash,session_hash,without_sessions --survivors tests/survivors.toml \
		--seeds $(if $(filter file,$(origin SEEDS)),1250,$(SEEDS)) \
		--out "$(if $(filter file,$(origin OUT)),$(TARGET)/mutate,$(OUT))" $(ARGS)

mutate-build:
	cargo build --locked --features all-bugs,mutate

# Audits the library in the shell's variable `library`. With OUT or ARGS, the tables in results/ stay as they are.
AUDIT_OUT = $(if $(filter file,$(origin OUT)),$(TARGET)/$@/$$library/out,$(OUT)$(if $(word 2,$(1)),/$$library))
AUDIT = for library in $(1); do \
		scripts/audit.sh "$(BIN)" "$(TARGET)/$@" $$library "$(AUDIT_OUT)" $(2) $(ARGS) $(SURVIVORS_OK) || exit; \
		$(if $(and $(filter file,$(origin OUT)),$(if $(strip $(ARGS)),,yes)),$(UPKEEP) publish-audit $@ $$library "$(AUDIT_OUT)" || exit;) \
	done

audit: $(if $(BUILD),mutate-build) ## The gaps in the tests of etcd's Raft and of raft-rs, in results/gaps.csv (LIBRARY, FOR, OUT, ARGS)
	$(call AUDIT,$(or $(LIBRARY),etcd raft-rs),--for $(FOR))

libraries-matrix: $(if $(BUILD),mutate-build) ## The core bugs in three libraries, in results/libraries-matrix.csv (LIBRARY, OUT, ARGS)
	$(call AUDIT,$(or $(LIBRARY),etcd raft-rs hashicorp),--bugs examples/$$library/core-bugs.toml --world all)

incidents: export WITHOUT_TESTS = 1
incidents: $(if $(BUILD),mutate-build) ## Reported mistakes that need storage errors, lost disks or sizes, in results/incidents.csv (LIBRARY, OUT, ARGS)
	$(call AUDIT,$(or $(LIBRARY),etcd hashicorp),--bugs examples/$$library/incidents.toml --world all$(COMMA)rolling --seeds 200)

audit-speed: $(if $(BUILD),mutate-build) ## The cost of the test stage beside gremlins and cargo-mutants, in results/audit-speed.csv
	scripts/audit-speed.sh "$(BIN)" "$(TARGET)/audit-speed" >"$(TARGET)/audit-speed.csv" && mv "$(TARGET)/audit-speed.csv" results/

witnesses: $(BUILD) ## A small damaging run of each bug, in mutants/
	$(UPKEEP) witnesses --suite core --seeds 300 --out mutants
	$(UPKEEP) witnesses --suite field --visible --seeds 1000 --out mutants
	$(UPKEEP) witnesses --suite extended --visible --seeds 500 --out mutants

studies: $(BUILD) ## Recovery time, read paths and coverage, in results/
	"$(BIN)" recovery --out results
	"$(BIN)" reads --seeds 20000 --out results
	"$(BIN)" coverage --out results
	"$(BIN)" coverage --nemesis mixed --out results/mixed

comparisons: $(BUILD) ## The classic table, and that of the general strategies, in results/
	"$(BIN)" matrix --nemesis classic --oracles classic --out results/classic $(SURVIVORS_OK)
	"$(BIN)" matrix --suite all --world all,rolling --nemesis general --seeds 500 --out results/general $(SURVIVORS_OK)

strategies: $(BUILD) ## Each strategy of faults alone, in results/strategies.csv
	$(UPKEEP) strategies >"$(TARGET)/strategies.csv" && mv "$(TARGET)/strategies.csv" results/strategies.csv

ablation: $(BUILD) ## What each bug loses without each check or group of faults, in results/ablation.csv (SEEDS, OUT)
	$(UPKEEP) ablation --seeds $(if $(filter file,$(origin SEEDS)),3000001..=3000200,$(SEEDS)) --out "$(OUT)"

tables: ## Rewrite the generated parts of the docs, and the pinned digests
	REFRESH=1 $(TEST) --test cli -- generated

# The binary embeds the witnesses, so each step builds again.
refresh: ## Everything that a change to the engine outdates, but the baseline
	$(MAKE) witnesses
	$(MAKE) studies comparisons levels matrix
	$(MAKE) matrix SUITE=field
	$(MAKE) matrix SUITE=extended
	$(MAKE) tables

bench: $(BUILD) ## Speed beside the bare event loop
	$(UPKEEP) bench

# Without BIN, this measures the build that `cargo install` makes.
porcupine: $(if $(BUILD),build) ## CPU time of check-history beside Porcupine, on fresh histories or on the files in ARGS (needs Go)
	go -C scripts/porcupine build -o "$(abspath $(TARGET))/porcupine/" ./...
	"$(TARGET)/porcupine/compare" --binary "$(if $(BUILD),$(TARGET)/release/raft-mutants,$(BIN))" --porcupine "$(TARGET)/porcupine/check" $(ARGS)

build-times: ## CPU seconds of a cold build, and of one with another bug
	scripts/build-times.sh

subjects: ## Five real libraries as programs for --subject, in target/subjects (SUBJECTS)
	scripts/subjects.sh "$(TARGET)/subjects" $(SUBJECTS)

libraries: $(BUILD) ## Hunt them for their defects: results/libraries.csv, and finds in target/hunts
	scripts/subjects.sh "$(TARGET)/subjects" $(LIBRARIES) $(OLD_LIBRARIES)
	python3 -m venv "$(TARGET)/python" && "$(TARGET)/python/bin/pip" install --quiet --requirement scripts/requirements.txt
	"$(TARGET)/python/bin/python" scripts/libraries.py "$(BIN)" "$(TARGET)/subjects" "$(TARGET)/hunts" >"$(TARGET)/libraries.csv"
	mv "$(TARGET)/libraries.csv" results/libraries.csv

levels: $(BUILD) ## The bugs that each level of the contract catches, in results/levels.csv
	$(UPKEEP) levels >"$(TARGET)/levels.csv" && mv "$(TARGET)/levels.csv" results/levels.csv

causes: $(BUILD) ## How well a hunt and --known keep defects apart, in results/causes.csv
	$(UPKEEP) causes >"$(TARGET)/causes.csv" && mv "$(TARGET)/causes.csv" results/causes.csv

leaderboard: ## Our harness and three rivals on every suite, in results/leaderboard.* (SUITE)
	SUITE=$(if $(filter file,$(origin SUITE)),all,$(SUITE)) scripts/leaderboard.sh
