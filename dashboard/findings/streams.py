from ingest.models import Change, Work


def analyse(work: Work) -> None:
    Change.objects.filter(job_name__stream_id=int(work.key)).delete()
