"""Accounts, and clients that are signed in to them."""

import httpx

PASSWORD = "correct horse battery"
OWN = {"X-Intently": "1"}


def add_person(api, name, role):
    account = {"name": name, "role": role, "password": PASSWORD}
    return api.post("/v1/accounts", json=account).raise_for_status().json()


def stranger(api, **options):
    """A client with no key, which keeps cookies as a browser does."""
    return httpx.Client(base_url=api.base_url, headers=OWN, timeout=60, trust_env=False, **options)


def try_password(client, name, password=PASSWORD, **options):
    return client.post("/console", json={"name": name, "password": password}, **options)


def sign_in(page, name, password=PASSWORD):
    """Fill in the console's form."""
    page.get_by_label("Name", exact=True).and_(page.locator("#sign-in input")).fill(name)
    page.locator("#sign-in").get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
