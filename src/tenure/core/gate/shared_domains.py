"""Well-known domains at which anybody can get an address or a page. No such list is complete."""

import re

_OWNERS_IN_PATH = frozenset(
    """github.com gist.github.com raw.githubusercontent.com gitlab.com bitbucket.org codeberg.org
    huggingface.co medium.com x.com twitter.com facebook.com instagram.com""".split()  # noqa: SIM905
)
_OWNERS_IN_HOST = frozenset(
    """github.io gitlab.io pages.dev workers.dev vercel.app netlify.app herokuapp.com web.app
    firebaseapp.com appspot.com run.app fly.dev onrender.com replit.app glitch.me ngrok.io ngrok.app
    ngrok-free.app trycloudflare.com azurewebsites.net blob.core.windows.net cloudfront.net
    s3.amazonaws.com blogspot.com wordpress.com substack.com tumblr.com wixsite.com myshopify.com
    notion.site readthedocs.io hf.space sharepoint.com onmicrosoft.com slack.com atlassian.net
    zendesk.com""".split()  # noqa: SIM905
)
_OPEN_THROUGHOUT = frozenset(
    """google.com googleapis.com googleusercontent.com githubusercontent.com amazonaws.com
    windows.net office.com dropbox.com box.com notion.so airtable.com pastebin.com reddit.com
    linkedin.com youtube.com discord.com t.me bit.ly t.co tinyurl.com forms.gle webhook.site
    hooks.slack.com gmail.com googlemail.com googlegroups.com icloud.com me.com mac.com msn.com
    ymail.com proton.me protonmail.com pm.me tuta.com tutanota.com fastmail.com hey.com zoho.com
    zohomail.com mail.com mail.ru web.de t-online.de orange.fr free.fr libero.it qq.com 163.com
    126.com naver.com comcast.net duck.com mailinator.com""".split()  # noqa: SIM905
)
_IN_EVERY_COUNTRY = re.compile(
    r"(?:.+\.)?(?:yahoo|hotmail|outlook|live|aol|gmx|yandex)(?:\.com?)?\.(?:com|net|[a-z]{2})"
)
_REGISTRY = re.compile(r"(?:com?|org|net|ac|edu|gov|ne|or)\.[a-z]{2}")


def is_shared(host: str) -> bool:
    """`host` is in lower case, and may start with `*.`."""
    name = host.removeprefix("*.").partition(":")[0].rstrip(".").removeprefix("www.")
    if name in _OWNERS_IN_HOST or _REGISTRY.fullmatch(name) or _IN_EVERY_COUNTRY.fullmatch(name):
        return True
    labels = name.split(".")
    for start in range(len(labels)):
        parent = ".".join(labels[start:])
        if parent in _OPEN_THROUGHOUT or parent in _OWNERS_IN_PATH:
            return True
        if parent in _OWNERS_IN_HOST:
            return False
    return False


def has_owners_in_path(host: str) -> bool:
    """Whether the first part of a path there is the name of the page's owner."""
    return host.removeprefix("www.") in _OWNERS_IN_PATH
