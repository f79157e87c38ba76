from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from ingest.models import Stream


@contextmanager
def writing(stream: Stream) -> Iterator[None]:
    """Judging holds no lock, so the stream may have been merged away meanwhile: that raises `Stream.DoesNotExist`."""
    with transaction.atomic():
        stream.repository.lock()
        Stream.objects.values("pk").get(pk=stream.pk)
        yield
