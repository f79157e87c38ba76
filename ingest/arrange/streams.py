"""Keeps the stored streams in step with what `ingest.arrange.grouping` makes of a repository's job names."""

from django.db.models import Exists, Max, Min, OuterRef

from ingest.arrange.grouping import Group, Name, form_streams
from ingest.models import Change, Job, JobName, Repository, Role, Stream
from ingest.signals import streams_merged


def regroup(repository: Repository) -> None:
    rows = {
        row.pk: row for row in repository.job_names.annotate(used=Exists(Job.objects.filter(job_name=OuterRef("pk"))))
    }
    streams = {stream.pk: stream for stream in repository.streams.all()}
    names = [
        Name(row.pk, row.workflow, row.name, row.first_seen, row.last_seen, row.signature)
        for row in rows.values()
        if row.used
    ]
    heirs: dict[int, Stream] = {}
    unclaimed = dict(streams)
    # The oldest name keeps its stream, and with it the stream's address, findings and pins.
    for chain in sorted(form_streams(names), key=lambda chain: min(_name_ids(chain))):
        members: list[JobName] = [rows[pk] for pk in _name_ids(chain)]
        previous = sorted({member.stream_id for member in members})
        stream = next((unclaimed.pop(pk) for pk in previous if pk in unclaimed), None) or Stream(repository=repository)
        heirs |= dict.fromkeys(previous, stream)
        _describe(stream, chain[-1])
        if _move(members, stream, chain):
            touched = {member.stream_id: member.pk for member in rows.values() if member.stream_id in previous}
            Change.objects.bulk_create(Change(job_name_id=pk) for pk in {members[0].pk, *touched.values()})
    for stream in unclaimed.values():
        if stream.pk in heirs:
            _merge(stream, heirs[stream.pk])
        stream.delete()


def refresh_sightings(repository: Repository) -> None:
    """Works out anew when each name ran on the default branch, which may be another one by now."""
    jobs = Job.objects.filter(run__repository=repository, run__role=Role.HISTORY, run__branch=repository.default_branch)
    spans = jobs.values_list("job_name_id").annotate(Min("run__first_started"), Max("run__first_started"))
    repository.job_names.update(first_seen=None, last_seen=None)
    for pk, first, last in spans:
        repository.job_names.filter(pk=pk).update(first_seen=first, last_seen=last)


def _name_ids(chain: list[Group]) -> list[int]:
    return [name.id for group in chain for name in group.names]


def _describe(stream: Stream, latest: Group) -> None:
    description = (latest.workflow, latest.label, bool(latest.shards))
    if description != (stream.workflow, stream.name, stream.sharded) or not stream.pk:
        stream.workflow, stream.name, stream.sharded = description
        stream.save()


def _move(members: list[JobName], stream: Stream, chain: list[Group]) -> bool:
    shards = {pk: index for group in chain for pk, index in group.shards.items()}
    moved = [member for member in members if (member.stream_id, member.shard) != (stream.pk, shards.get(member.pk))]
    for member in moved:
        member.stream, member.shard = stream, shards.get(member.pk)
        member.save(update_fields=["stream", "shard"])
    return bool(moved)


def _merge(old: Stream, new: Stream) -> None:
    Stream.objects.filter(counterpart=old).exclude(pk=new.pk).update(counterpart=new)
    if old.frozen_before and (not new.frozen_before or new.frozen_before < old.frozen_before):
        new.frozen_before = old.frozen_before
        new.save(update_fields=["frozen_before"])
    streams_merged.send(Stream, old=old, new=new)
