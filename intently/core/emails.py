"""A customer's id from an e-mail address, which an import never keeps."""

from hashlib import sha256


def customer_id(address: str) -> str:
    """The id that imports give this address, whatever its case and the spaces around it."""
    return sha256(address.strip().lower().encode()).hexdigest()


def ids_of(person: str) -> list[str]:
    """The ids that may hold the events of this id or address, the given one first.

    An import keeps a hash in place of an address; the API keeps what it is given.
    """
    return [person, customer_id(person)] if "@" in person else [person]
