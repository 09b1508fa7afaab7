package protocol

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/instep-netcode/instep/wire"
)

// A Claim holds seats. It is the hash of a public key, which a peer derives from its secret and the
// match's salt. The secret never leaves the peer, and the key differs from match to match.
type Claim [12]byte

// An Owner is whom seats are kept for.
type Owner struct {
	Claim Claim
	// Identity is the hash of what the room's server has verified of the player, or 0. Whoever takes an
	// application fills it in, since the applicant could say anything.
	Identity uint64 `wire:"varint"`
}

// Matches reports whether two owners are one player, by secret or by identity.
func (o Owner) Matches(other Owner) bool {
	return o.Claim == other.Claim || o.Identity != 0 && o.Identity == other.Identity
}

// Encode returns the owner as a Leave has it.
func (o Owner) Encode() []byte {
	data, _ := wire.Marshal(&o) // It has no limits to break.
	return data
}

// Bans are the owners whom a host has kicked.
type Bans []Owner

// Bar reports whether an owner is banned, by secret or by identity.
func (b Bans) Bar(owner Owner) bool { return slices.ContainsFunc(b, owner.Matches) }

// HasClaim reports whether the holder of a secret was kicked.
func (b Bans) HasClaim(claim Claim) bool { return b.Bar(Owner{Claim: claim}) }

// HashIdentity returns an identity's hash in the match with the salt, or 0 for none.
func HashIdentity(identity string, salt uint64) uint64 {
	if identity == "" {
		return 0
	}
	sum := derive("identity", []byte(identity), salt)
	return binary.LittleEndian.Uint64(sum[:]) | 1
}

// A Proof shows that one peer knows the secret behind a claim. It is of no use to any other peer.
type Proof struct {
	Key       [ed25519.PublicKeySize]byte
	Signature [ed25519.SignatureSize]byte
}

// A Key is a peer's own for one match.
type Key struct {
	private ed25519.PrivateKey
	salt    uint64
}

// NewKey derives the key of a secret in the match with the salt.
func NewKey(secret [16]byte, salt uint64) *Key {
	seed := derive("seat", secret[:], salt)
	return &Key{ed25519.NewKeyFromSeed(seed[:]), salt}
}

// Claim returns the claim that the key can prove.
func (k *Key) Claim() Claim { return claimOf(k.private.Public().(ed25519.PublicKey)) }

// Prove returns the proof that the claim is the peer's.
func (k *Key) Prove(peer PeerID) *Proof {
	p := new(Proof)
	copy(p.Key[:], k.private.Public().(ed25519.PublicKey))
	copy(p.Signature[:], ed25519.Sign(k.private, signed(k.salt, peer)))
	return p
}

// Verify reports whether the proof is the peer's, for the claim.
func (p *Proof) Verify(claim Claim, salt uint64, peer PeerID) bool {
	return p != nil && claimOf(p.Key[:]) == claim && ed25519.Verify(p.Key[:], signed(salt, peer), p.Signature[:])
}

func claimOf(public []byte) Claim {
	sum := sha256.Sum256(public)
	return Claim(sum[:len(Claim{})])
}

func signed(salt uint64, peer PeerID) []byte {
	sum := derive("peer", nil, salt, uint64(peer))
	return sum[:]
}

// NewLineage returns a new match's salt, which is public, and its lineage, which only members learn.
func NewLineage(secret [16]byte, match uint64) (salt, lineage uint64) {
	sum := derive("lineage", secret[:], match)
	return binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint64(sum[8:])
}

// Kinship returns what one peer shows another to prove that it knows a lineage, without telling it.
func Kinship(lineage uint64, from, to PeerID) uint64 {
	sum := derive("kinship", nil, lineage, uint64(from), uint64(to))
	return binary.LittleEndian.Uint64(sum[:])
}

func derive(purpose string, secret []byte, values ...uint64) [sha256.Size]byte {
	data := append([]byte(purpose), secret...)
	for _, value := range values {
		data = binary.LittleEndian.AppendUint64(data, value)
	}
	return sha256.Sum256(data)
}
