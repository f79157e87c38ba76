"""Reads a repository's pages and downloads as a visitor does, through Django's test client."""

import csv
import io
import json

import lxml.html

from tests.support.builders import REPO


class Page:
    def __init__(self, response):
        assert response.status_code == 200
        self.tree = lxml.html.fromstring(response.content)

    def texts(self, path):
        return [" ".join(node.text_content().split()) for node in self.tree.xpath(path)]

    @property
    def text(self):
        return " ".join(" ".join(self.tree.xpath("//main//text()[not(parent::script)]")).split())

    def stat(self, title):
        return self.texts(f"//div[@class='stat'][h2='{title}']/strong")[0]

    def rows(self, title):
        """The table in the card with this title."""
        rows = self.tree.xpath(f"//section[contains(header/h2, '{title}')]//tbody/tr")
        return [[" ".join(cell.text_content().split()) for cell in row] for row in rows]

    def link(self, text):
        return self.tree.xpath(f"//main//a[contains(., '{text}')]/@href")[0]

    @property
    def figures(self):
        return [json.loads(text) for text in self.tree.xpath("//figure/script/text()")]


class Visitor:
    """A path is below the repository's page, unless it starts with a slash."""

    def __init__(self, client):
        self.client = client

    def get(self, path, **query):
        return self.client.get(path if path.startswith("/") else f"/r/{REPO}/{path}", query)

    def page(self, path, **query):
        return Page(self.get(path, **query))

    def csv(self, path, **query):
        return list(csv.DictReader(io.StringIO(self.get(path, **query).getvalue().decode())))
