import pytest

from tests.monitor.station.post import Post
from tests.support.web_service import Phone


@pytest.fixture
def phone(running):
    return running(Phone())


@pytest.fixture
def alerting(store, phone):
    """Starts a station's alerts with these settings. A later one is a restart."""
    clocks = []

    def start(manifest=None, **alerts):
        post = Post(store, manifest, *clocks[:1], alerts={"urls": [phone.url], **alerts})
        clocks.append(post.clock)
        return post

    return start
