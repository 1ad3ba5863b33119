package vault

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/appweft/appweft/oauth"
)

// A sealed value is a header, which is the format's version and a key's ID,
// followed by the nonce, ciphertext and tag of AES-256-GCM.
const (
	formatVersion = 1
	keySize       = 32
	idSize        = 8
	headerSize    = 1 + idSize
)

var (
	errUnreadable = errors.New("a stored token cannot be read")
	errDamaged    = fmt.Errorf("%w: it is damaged, or belongs to another record", errUnreadable)
)

// keyring seals with its first key and opens with any.
type keyring []key

type key struct {
	header []byte
	aead   cipher.AEAD
}

func newKeyring(secrets [][]byte) (keyring, error) {
	var ring keyring
	for i, secret := range secrets {
		k, err := newKey(secret)
		if err != nil {
			return nil, fmt.Errorf("encryption key %d: %w", i+1, err)
		}
		ring = append(ring, k)
	}
	return ring, nil
}

func newKey(secret []byte) (key, error) {
	if len(secret) != keySize {
		return key{}, fmt.Errorf("it has %d bytes, and needs %d random ones (decode a hex or base64 key first)", len(secret), keySize)
	}
	if bytes.Equal(secret, make([]byte, keySize)) {
		return key{}, errors.New("its bytes are all zeros, and must be random")
	}
	derived, err := hkdf.Expand(sha256.New, secret, "appweft token store", idSize+keySize)
	if err != nil {
		return key{}, err
	}
	block, err := aes.NewCipher(derived[idSize:])
	if err != nil {
		return key{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return key{append([]byte{formatVersion}, derived[:idSize]...), aead}, err
}

// binding ties a sealed value to its record, so that it opens under no other
// principal's name and no other revision.
func (k key) binding(name, revision string) []byte {
	b := binary.BigEndian.AppendUint64(slices.Clone(k.header), uint64(len(name)))
	return append(append(b, name...), revision...)
}

func (k key) sealed(rec oauth.Record) bool { return bytes.HasPrefix(rec.Data, k.header) }

func (r keyring) seal(name string, rec oauth.Record) oauth.Record {
	k := r[0]
	rec.Data = k.aead.Seal(slices.Clone(k.header), nil, rec.Data, k.binding(name, rec.Revision))
	return rec
}

// open returns the record's revision even with an error.
func (r keyring) open(name string, rec oauth.Record) (oauth.Record, error) {
	opened := oauth.Record{Revision: rec.Revision}
	if len(rec.Data) < headerSize {
		return opened, errDamaged
	}
	if version := rec.Data[0]; version != formatVersion {
		return opened, fmt.Errorf("%w: it has format %d, and this release reads %d", errUnreadable, version, formatVersion)
	}
	i := slices.IndexFunc(r, func(k key) bool { return k.sealed(rec) })
	if i < 0 {
		return opened, fmt.Errorf("%w: it is encrypted with a key that was not given (key ID %x)", errUnreadable, rec.Data[1:headerSize])
	}
	data, err := r[i].aead.Open(nil, nil, rec.Data[headerSize:], r[i].binding(name, rec.Revision))
	if err != nil {
		return opened, errDamaged
	}
	opened.Data = data
	return opened, nil
}
