package kernlog

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

const bufferBytes = 64 << 10

// asText unpacks a log, and turns it into UTF-8.
func asText(r io.Reader) (io.Reader, error) {
	const mostLayers = 4
	for range mostLayers {
		in := bufio.NewReaderSize(r, bufferBytes)
		head, err := in.Peek(8)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
		switch {
		case starts("\x1f\x8b"):
			if r, err = gzip.NewReader(in); err != nil {
				return nil, err
			}
		case starts("BZh") && bytes.Contains(head, []byte("1AY&")):
			r = bzip2.NewReader(in)
		case starts("\xfd7zXZ"):
			return nil, packed("xz", "xzcat FILE")
		case starts("\x28\xb5\x2f\xfd"):
			return nil, packed("zstd", "zstdcat FILE")
		case starts("PK\x03\x04"):
			return nil, packed("zip", "unzip -p FILE")
		case starts("LPKSHHRH"):
			return nil, packed("binary journal", "journalctl --file FILE")
		case starts("\x7fELF"), starts("\x89PNG"), starts("\xff\xd8\xff"), starts("%PDF"), starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
			return nil, errors.New("it is not text in UTF-8 or UTF-16. Give the output of dmesg or journalctl -k")
		case starts("\xff\xfe"), len(head) == 8 && head[0] != 0 && head[1]|head[3]|head[5]|head[7] == 0:
			return &utf16Reader{in: in, order: binary.LittleEndian}, nil
		case starts("\xfe\xff"), len(head) == 8 && head[1] != 0 && head[0]|head[2]|head[4]|head[6] == 0:
			return &utf16Reader{in: in, order: binary.BigEndian}, nil
		default:
			return in, nil
		}
	}
	return nil, fmt.Errorf("it is compressed %d times or more. Unpack it first", mostLayers)
}

func packed(format, command string) error {
	return fmt.Errorf("it is a %s file. Run: %s | gpud explain", format, command)
}

type utf16Reader struct {
	in      *bufio.Reader
	order   binary.ByteOrder
	decoded bytes.Buffer
}

func (u *utf16Reader) Read(p []byte) (int, error) {
	if u.decoded.Len() == 0 {
		raw, err := u.in.Peek(bufferBytes)
		if len(raw) < 2 {
			return 0, err
		}
		text, used := u.decoded.AvailableBuffer(), 0
		// The last unit waits for the next round, in case it is half of a pair.
		for ; used+2 <= len(raw) && used < bufferBytes-2; used += 2 {
			r := rune(u.order.Uint16(raw[used:]))
			if utf16.IsSurrogate(r) && used+4 <= len(raw) {
				if r = utf16.DecodeRune(r, rune(u.order.Uint16(raw[used+2:]))); r != utf8.RuneError {
					used += 2
				}
			}
			text = utf8.AppendRune(text, r)
		}
		u.decoded.Write(text)
		_, _ = u.in.Discard(used) // it was peeked
	}
	return u.decoded.Read(p)
}
