package budget

import (
	"runtime"
	"strings"
	"testing"

	"github.com/spillway/spillway/buffer"
	"github.com/spillway/spillway/protocol"
)

func TestCaps(t *testing.T) {
	for name, c := range map[string]struct {
		config             buffer.Config
		container, storage int64
		want               Caps
	}{
		"defaults":        {want: Caps{128, 2048, 1024}},
		"configured":      {config: buffer.Config{MemoryMB: 64, DiskMB: 32}, container: 4096, want: Caps{64, 64, 32}},
		"small container": {container: 64, storage: 512, want: Caps{56, 64, 448}},
		"large container": {container: 1024, storage: 5120, want: Caps{128, 1024, 1024}},
		"config too high": {config: buffer.Config{MemoryMB: 512}, container: 256, want: Caps{224, 256, 1024}},
	} {
		got := newCaps(c.config, c.container*mib, c.storage*mib)
		if got = (Caps{got.Memory / mib, got.Ceiling / mib, got.Disk / mib}); got != c.want {
			t.Errorf("%s: got %+v MiB, want %+v", name, got, c.want)
		}
	}
}

func TestSharesFitTheCaps(t *testing.T) {
	needs := Needs{Traits: buffer.Traits{BlockSize: mib, EncoderMemory: 2 * mib}, Streams: 1000, Inputs: 1, Disk: 1 << 40}
	for _, caps := range []Caps{{Memory: 64 * mib, Disk: 32 * mib}, {Memory: 128 * mib, Disk: 1024 * mib}, {Memory: 8192 * mib, Disk: 1024 * mib}} {
		s, err := caps.Divide(needs, 4*mib)
		if err != nil || s.Workers < 1 || s.Spool != caps.Disk/2 || int64(s.Pool) > s.Spool/8 || s.Heap+int64(s.Pool)+codeSize() > caps.Memory {
			t.Errorf("%+v is divided as %+v: %v", caps, s, err)
		}
	}
}

func TestEveryWorkerAssemblesOnlyIfThePoolIsFull(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	needs := Needs{Traits: buffer.Traits{BlockSize: mib, EncoderMemory: 2 * mib}, Inputs: 1}
	caps := Caps{Memory: 128 * mib, Disk: defaultDisk}
	for held, want := range map[int64]int{0: 2, 80 * mib: 1} {
		s, err := caps.Divide(needs, held-codeSize())
		if isFull := int64(s.Pool) == caps.Memory/4; err != nil || s.Workers != 2 || s.Assemblers != want || isFull != (want == 2) {
			t.Errorf("with %d MiB held, the shares are %+v: %v", held/mib, s, err)
		}
	}
}

func TestCatalogThatCannotFitIsRefused(t *testing.T) {
	_, err := Caps{Memory: 64 * mib, Disk: defaultDisk}.Divide(Needs{Streams: 100_000}, 0)
	if protocol.TypeOf(err) != protocol.ConfigFailure || !strings.Contains(err.Error(), "memory_mb") {
		t.Fatalf("got %v", err)
	}
}
