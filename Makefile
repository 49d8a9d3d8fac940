MODULE  := github.com/spillway/spillway
VERSION ?= $(shell git describe --tags --match 'v*' 2>/dev/null || echo dev)
BUILD    = go build -tags minicore_disabled -ldflags '-s -w -X $(MODULE)/internal/version.Version=$(VERSION)'

# DuckDB and the race detector need a C compiler; nothing else does.
HAVE_CC  := $(shell command -v $(firstword $(shell go env CC)))
PROGRAMS := $(filter-out $(if $(HAVE_CC),,destination-duckdb),$(notdir $(wildcard cmd/*)))

export SPILLWAY_TOOLS ?= $(CURDIR)/.tools
export PATH := $(SPILLWAY_TOOLS)/bin:$(PATH)
VERSITYGW := $(SPILLWAY_TOOLS)/bin/versitygw

# With netgo and osusergo, packages compile alike with and without cgo, so the
# tests, the linters and the programs share one build of the cloud SDKs.
TAGS := -tags=minicore_disabled,netgo,osusergo
TEST := AWS_EC2_METADATA_DISABLED=true SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true go test $(TAGS) -vet=off -count=1

# A destination in a module of its own.
EXAMPLE := examples/destination-folder

# RACE lists the packages that share memory between goroutines. RACE=./... adds the rest.
RACE ?= ./destinations ./destinations/objectstore/... ./destinations/warehouse ./internal/parallel ./internal/spool \
	./internal/tunnel ./protocol ./staging/internal/... ./staging/local
ifdef HAVE_CC
RACED    = $(shell go list -e $(RACE))
PACKAGES = $(filter-out $(RACED),$(shell go list -e ./...))
else
PACKAGES = $(filter-out $(shell go list -e -test -f '{{.ImportPath}} {{.Deps}}' ./... | \
	awk '/duckdb-go/ { sub(/\.test$$/, "", $$1); print $$1 }'),$(shell go list -e ./...))
endif

.PHONY: build demo demo-warehouse test lint soak bench clean FORCE

build: $(addprefix bin/,$(PROGRAMS))

bin/%: FORCE
	CGO_ENABLED=$(if $(filter destination-duckdb,$*),1,0) $(BUILD) -o $@ ./cmd/$*

demo: bin/spillway bin/destination-local
	@rm -rf demo-output/parquet && mkdir -p demo-output/parquet
	@echo '{"destination_path": "demo-output/parquet", "format": {"format_type": "Parquet", "compression_codec": "SNAPPY"}}' >demo-output/config.json
	bin/spillway bench --destination local --config demo-output/config.json --streams 4 --records 250000
	@echo && find demo-output/parquet -name '*.parquet' -exec du -h {} +

demo-warehouse: bin/spillway bin/destination-duckdb
	sh destinations/duckdb/demo/run.sh

$(VERSITYGW):
	CGO_ENABLED=0 GOBIN=$(@D) go install github.com/versity/versitygw/cmd/versitygw@v1.8.0

test: build $(VERSITYGW)
	@$(if $(PACKAGES),$(TEST) $(PACKAGES))
	@$(if $(RACED),$(TEST) -race $(RACED),echo 'No C compiler: skipped the race detector and the tests that need DuckDB.')
	cd $(EXAMPLE) && GOFLAGS="$$GOFLAGS $(TAGS)" $(TEST) ./...

# Cached findings name the checkout that they came from, and exclusions read the named file. So no two paths share a cache.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.tools/lint-cache$(CURDIR)
lint:
	golangci-lint run ./...
	go vet $(TAGS) ./...
	cd $(EXAMPLE) && golangci-lint run ./... && go vet $(TAGS) ./...

soak: build $(VERSITYGW)
	SPILLWAY_SOAK=1 $(TEST) -timeout 0 -p 1 -v ./integration_tests/... ./destinations/objectstore

# SECTIONS=formats,memory runs only those. Below SCALE=1 the inputs shrink and the docs stay as they are.
SCALE ?= 1
bench: build $(VERSITYGW)
	$(TEST) -run '^$$' -bench 'Suite/^($(subst $(COMMA),|,$(or $(SECTIONS),.*)))$$' -benchtime 1x -timeout 0 -v ./internal/bench/suite -scale $(SCALE)
COMMA := ,

clean:
	rm -rf bin dist demo-output

-include docker/images.mk
