package parquet

import (
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"github.com/spillway/spillway/buffer"
)

const (
	maxPageEntries = 1 << 16
	// maxJoinedBytes is where a longer page stops compressing much better.
	maxJoinedBytes = 256 << 10
)

// chunkSizes are measured from the start of a column chunk.
type chunkSizes struct {
	// dictionary is 0 if there is none.
	dictionary, stored, raw int64
}

// chunkWriter lays out one column chunk at a time.
type chunkWriter struct {
	*settings
	pager      *pager
	fragment   fragment
	dictionary dictionary
	mapping    []int32

	out     buffer.Assembly
	storage storage
	sizes   chunkSizes

	// The page that fragments are being joined into.
	levels  levels
	count   int
	values  []byte
	indexes []int32

	head, body []byte
}

func (w *chunkWriter) write(out buffer.Assembly, s storage, pieces []piece) (chunkSizes, error) {
	w.out, w.storage, w.sizes = out, s, chunkSizes{}
	start := out.Size()
	covered, err := w.fillDictionary(pieces)
	if err != nil {
		return chunkSizes{}, err
	}
	if covered > 0 {
		if err := w.writePage(dictionaryPage(w.dictionary.count), nil, w.dictionary.values); err != nil {
			return chunkSizes{}, err
		}
		w.sizes.dictionary = out.Size() - start
		if err := w.writePieces(pieces[:covered], format.RLEDictionary); err != nil {
			return chunkSizes{}, err
		}
	}
	err = w.writePieces(pieces[covered:], format.Plain)
	w.sizes.stored = out.Size() - start
	return w.sizes, err
}

// fillDictionary returns the number of leading pieces that are smaller with the dictionary, which may be none.
// Like other writers, it never goes back to the dictionary after a plain page.
func (w *chunkWriter) fillDictionary(pieces []piece) (int, error) {
	values, stored, rawSize := 0, 0, 0
	for i := range pieces {
		if pieces[i].form != fragmentForm {
			pieces = pieces[:i]
			break
		}
		values, stored, rawSize = values+pieces[i].values, stored+pieces[i].distinct, rawSize+pieces[i].rawSize
	}
	if w.dictionaryBytes == 0 || w.storage == asBoolean || rawSize <= pageOverhead {
		return 0, nil
	}
	w.dictionary.reset(w.storage, stored, w.dictionaryBytes)
	covered, seen, seenSize := 0, 0, 0
	for ; covered < len(pieces); covered++ {
		p := &pieces[covered]
		if p.values == 0 {
			continue
		}
		fits, err := w.mapFragment(p)
		if err != nil {
			return 0, err
		}
		if !fits {
			break
		}
		const sample = 4 * sampleSize
		if seen < sample {
			w.indexes = w.fragment.appendMapped(w.indexes[:seen], w.mapping)
			if len(w.indexes) >= sample && !w.dictionary.mayHold(w.indexes, values, 2*w.dictionaryBytes) {
				return 0, nil
			}
		}
		seen, seenSize = seen+p.values, seenSize+p.rawSize
	}
	if pageOverhead+len(w.dictionary.values)+seen*w.indexBits()/8 > seenSize*3/4 {
		return 0, nil
	}
	return covered, nil
}

// mapFragment loads a fragment, and maps its distinct values to the dictionary's.
func (w *chunkWriter) mapFragment(p *piece) (fits bool, err error) {
	if err := w.fragment.load(p); err != nil {
		return false, err
	}
	w.mapping, _, fits = w.dictionary.index(w.mapping[:0], w.fragment.encoded, p.distinct)
	return fits, nil
}

func (w *chunkWriter) indexBits() int { return bits.Len(uint(max(w.dictionary.count-1, 1))) }

func (w *chunkWriter) writePieces(pieces []piece, encoding format.Encoding) error {
	w.startPage()
	for i := range pieces {
		p := &pieces[i]
		if p.form != fragmentForm || !w.pageHasRoom(p, encoding) {
			if err := w.finishPage(encoding); err != nil {
				return err
			}
		}
		if err := w.add(p, encoding); err != nil {
			return err
		}
	}
	return w.finishPage(encoding)
}

func (w *chunkWriter) pageHasRoom(p *piece, encoding format.Encoding) bool {
	size := len(w.values) + p.rawSize
	if encoding == format.RLEDictionary {
		size = (w.count + p.values) * w.indexBits() / 8
	}
	return size <= min(w.pageBytes, maxJoinedBytes) && w.levels.entries+p.entries <= maxPageEntries
}

func (w *chunkWriter) add(p *piece, encoding format.Encoding) error {
	f := &w.fragment
	switch {
	case p.form != fragmentForm:
		return w.include(p)
	case encoding == format.RLEDictionary:
		if _, err := w.mapFragment(p); err != nil {
			return err
		}
		w.indexes = f.appendMapped(w.indexes, w.mapping)
	default:
		if err := f.load(p); err != nil {
			return err
		}
		w.values = f.appendValues(w.values, w.storage)
	}
	w.levels.repetition = append(w.levels.repetition, f.repetition...)
	w.levels.definition = append(w.levels.definition, f.definition...)
	w.levels.entries += p.entries
	w.count += p.values
	return nil
}

func (w *chunkWriter) include(p *piece) (err error) {
	rawSize := p.rawSize
	if p.form == barePageForm {
		rawSize, err = w.pager.writeHeader(w.out, dataPage(format.Plain, p.entries, p.values), p.rawSize, p.size)
	}
	w.out.Include(p.from.block, int64(p.offset), int64(p.size))
	w.sizes.raw += int64(rawSize)
	return err
}

func (w *chunkWriter) startPage() {
	w.levels.reset()
	w.count, w.values, w.indexes = 0, w.values[:0], w.indexes[:0]
}

func (w *chunkWriter) finishPage(encoding format.Encoding) (err error) {
	if w.levels.entries == 0 {
		return nil
	}
	defer w.startPage()
	w.head = w.levels.appendTo(w.head[:0])
	body := w.values
	switch {
	case encoding == format.RLEDictionary:
		hybrid := rle.Encoding{BitWidth: w.indexBits()}
		if w.body, err = hybrid.EncodeInt32(w.body, w.indexes); err != nil {
			return err
		}
		w.head, body = append(w.head, byte(hybrid.BitWidth)), w.body
	case w.storage == asBoolean:
		w.body = appendPacked(w.body[:0], w.values)
		body = w.body
	}
	return w.writePage(dataPage(encoding, w.levels.entries, w.count), w.head, body)
}

func (w *chunkWriter) writePage(header format.PageHeader, levels, values []byte) error {
	rawSize, err := w.pager.write(w.out, header, levels, values)
	w.sizes.raw += int64(rawSize)
	return err
}
