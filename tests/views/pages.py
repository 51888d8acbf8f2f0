"""Reading a report without a browser."""

import json
import re
from html.parser import HTMLParser

import prinax


class Page(HTMLParser):
    """Its `tags`, its visible `text`, and the `data` of the interactive view."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.pieces, self.scripts = [], [], []
        self.feed(html)
        self.text = re.sub(r"\s+", " ", "".join(self.pieces))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        if self.cdata_elem == "script":
            self.scripts.append(data)
        elif self.cdata_elem != "style":
            self.pieces.append(data)

    @property
    def data(self):
        return json.loads(self.scripts[0])


def reported(model, data, folder, **options):
    return Page(prinax.report(model, data, folder / "report.html", **options).read_text("utf-8"))
