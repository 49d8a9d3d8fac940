package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/internal/source"
)

// maxStoredBytes is the size above which input is generated during the run,
// because it might not stay in the page cache.
const maxStoredBytes = 3 << 30

var byteOrderMark = []byte("\uFEFF")

// Workload is input from the sample source.
type Workload struct {
	source.Options
	// Skip is the number of records of each stream that an earlier sync has sent.
	Skip int64
	// Sockets is the number of sockets that carry it in SocketFormat; 0 for stdin.
	Sockets      int
	SocketFormat string
}

// Fill sets the number of records so that they come to about size bytes.
func (w *Workload) Fill(size float64) error {
	options := w.Options
	options.FileFolder = "." // nothing is staged yet
	s, err := source.New(options)
	if err != nil {
		return err
	}
	w.Records = w.Skip + max(1, int64(size)/s.RecordSize()/int64(w.Streams))
	return nil
}

// Input is what a job reads. It can be fed any number of times.
type Input struct {
	Catalog string
	Records int64
	// Copied makes the feeder write to the pipe as cat does, in place of splicing.
	Copied bool

	sockets      int
	socketFormat string
	// fileFolder is where the files that records refer to are staged, and fileBytes their total size.
	fileFolder string
	fileBytes  int64
	// files hold the bytes of the pipe or of each socket. Without them, generate makes the bytes.
	files    []string
	generate func([]io.Writer) error
	// repeats is how often the files are fed again.
	repeats int
	// expected is the size, or an estimate of it.
	expected int64
	// checkpointed says that a checkpoint covers every record.
	checkpointed bool
}

// Prepare writes a workload's catalog to folder, and its messages if they are few enough.
func Prepare(folder string, w Workload) (*Input, error) {
	var err error
	if w.FileFolder, err = filepath.Abs(cmp.Or(w.FileFolder, filepath.Join(folder, "files"))); err != nil {
		return nil, err
	}
	s, err := source.New(w.Options)
	if err != nil {
		return nil, err
	}
	from := make(source.Positions, w.Streams)
	for i := range from {
		from[i] = w.Skip
	}
	in := &Input{
		Catalog: filepath.Join(folder, "catalog.json"), Records: int64(w.Streams) * (w.Records - w.Skip),
		fileFolder: w.FileFolder, sockets: w.Sockets, socketFormat: w.SocketFormat, checkpointed: w.Checkpoints != source.NoCheckpoints,
		generate: func(outputs []io.Writer) error {
			if w.Sockets > 0 {
				return s.ReadSockets(outputs, w.SocketFormat, from)
			}
			return s.Read(outputs[0], from)
		},
	}
	if err := writeFiles([]string{in.Catalog}, func(w []io.Writer) error { return s.WriteCatalog(w[0]) }); err != nil {
		return nil, err
	}
	in.expected = in.Records * s.RecordSize()
	if s.StagesFiles() {
		// A destination consumes the files, so each run has to generate its own.
		in.fileBytes = in.expected
		return in, nil
	}
	if in.expected > maxStoredBytes {
		return in, nil
	}
	for i := range max(1, w.Sockets) {
		in.files = append(in.files, filepath.Join(folder, fmt.Sprint("messages-", i)))
	}
	return in, writeFiles(in.files, in.generate)
}

// Repeated returns the stored input of a pipe, several times over. A connector takes it for one long sync.
func (in Input) Repeated(times int) *Input {
	in.repeats, in.Records, in.expected = times-1, in.Records*int64(times), in.expected*int64(times)
	return &in
}

// writeFiles syncs the files, so that their write-back does not fall into a measurement.
func writeFiles(paths []string, write func([]io.Writer) error) error {
	var writers []io.Writer
	for _, path := range paths {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		defer file.Close()
		writers = append(writers, file)
	}
	err := write(writers)
	for _, file := range writers {
		err = errors.Join(err, file.(*os.File).Sync())
	}
	return err
}

// OpenMessages counts the records of a file of messages, which also brings it into the page cache.
func OpenMessages(path, catalog string) (*Input, error) {
	in := &Input{Catalog: catalog, files: []string{path}}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s must be a regular file, as it is read more than once", path)
	}
	return in, eachLine(path, func(line []byte) {
		var message struct{ Type string }
		if json.Unmarshal(bytes.TrimPrefix(line, byteOrderMark), &message) == nil && message.Type == "RECORD" {
			in.Records++
		}
		in.expected += int64(len(line)) + 1
	})
}

func eachLine(path string, visit func(line []byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 1<<20), math.MaxInt)
	for lines.Scan() {
		visit(lines.Bytes())
	}
	return lines.Err()
}

// counter is the number of bytes fed so far.
type counter struct{ atomic.Int64 }

type countedWriter struct {
	to  io.Writer
	fed *counter
}

func (w countedWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	w.fed.Add(int64(n))
	return n, err
}

// feed writes the input to the pipe, or to all sockets at once.
func (in *Input) feed(outputs []io.Writer, fed *counter) error {
	if in.files == nil {
		counted := make([]io.Writer, len(outputs))
		for i, output := range outputs {
			counted[i] = countedWriter{output, fed}
		}
		return in.generate(counted)
	}
	var group errgroup.Group
	for i, output := range outputs {
		group.Go(func() (err error) {
			for fedTimes := 0; fedTimes <= in.repeats && err == nil; fedTimes++ {
				err = in.feedFile(output, in.files[i], fed)
			}
			return err
		})
	}
	return group.Wait()
}

func (in *Input) feedFile(output io.Writer, path string, fed *counter) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	switch {
	case in.Copied:
		return copyThrough(output, file, fed)
	case in.sockets == 0:
		return splice(output.(*os.File), file, fed)
	}
	n, err := file.WriteTo(output) // sendfile
	fed.Add(n)
	return err
}

func copyThrough(output io.Writer, file *os.File, fed *counter) error {
	_, err := io.CopyBuffer(countedWriter{output, fed}, struct{ io.Reader }{file}, make([]byte, 128<<10))
	return err
}
