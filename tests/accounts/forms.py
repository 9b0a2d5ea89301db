import re

from tests.support.service import PASSWORD


def fill(client, url, **fields):
    """Fetch a form and send it back with its hidden fields, as a browser does."""
    page = client.get(url).text
    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page))
    return client.post(url.partition("?")[0], data=hidden | fields, follow_redirects=False)


def sign_in(client, username, password=PASSWORD, **fields):
    return fill(client, "/sign-in", username=username, password=password, **fields)


def is_signed_in(client):
    return client.get("/account", follow_redirects=False).status_code == 200


def shown_secret(response):
    return re.search(r'id="secret"[^>]* value="([^"]+)"', response.text)[1]
