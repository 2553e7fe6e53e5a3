"""Findings about seats, keys and rulings."""

from keel_actions.core.findings import Code, Nature
from keel_actions.core.tiers import Severity

SEATS_EMPTY = Code("seats-empty", "A seat has no holder.")
SEAT_KEYLESS = Code("seat-keyless", "A seat's holder has no key in seats.keys that can sign a ruling.")
NOT_SEATED = Code("not-seated", "The key does not hold the seat that it was asked to sign for.")
KEY_UNUSABLE = Code("key-unusable", "No SSH key was named, or it cannot be used.", nature=Nature.USAGE)
PRIVATE_KEY = Code("private-key", "A private key is among the files that would be committed.")
CREDENTIAL = Code("credential-committed", "A .env file, or env in the manifest, holds a token or a password.")
ORDER_INVALID = Code("order-invalid", "The signature on an order or a permit does not fit its content.")

RULING_MISSING = Code("ruling-missing", "Something changed, and the seat that owns it has not signed.")
LOOSENING = Code("loosening", "A change loosens a control, and two seats have not signed it.")
ONE_PERSON = Code("one-person-both-keys", "One person signed a loosening for both seats.", Severity.HIGH)
RULING_STALE = Code("ruling-stale", "Something that a ruling covers changed after it was signed.")
RULING_UNSIGNED = Code("ruling-unsigned", "A ruling has no signature beside it.")
RULING_EDITED = Code("ruling-edited", "A ruling's signature does not fit its text.")
RULING_INVALID = Code("ruling-invalid", "A file under rulings/ is not a ruling that this Keel can read.")
RULING_SIGNER = Code("ruling-wrong-signer", "A ruling's key does not hold that seat on the protected branch.")
RULING_FOREIGN = Code("ruling-other-agent", "A ruling was made for another agent.")
RULING_REUSED = Code("ruling-reused", "A ruling was copied or renamed, and an id counts once.")
RULING_LOST = Code("ruling-removed", "An earlier ruling was edited or deleted, and rulings/ is append-only.")

# Signatures alone put these right.
AWAITING = frozenset(code.name for code in (RULING_MISSING, LOOSENING, ONE_PERSON, RULING_STALE))
