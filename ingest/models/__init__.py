from ingest.models.app import GitHubApp, Installation
from ingest.models.github import ETag, Quota, RunPage, SeenRun, SyncFilters, SyncState
from ingest.models.repositories import Commit, FormerName, PullRequest, Repository
from ingest.models.runs import Change, Job, JobName, Role, Run, Stream
from ingest.models.storage import Block, NamePage
from ingest.models.stored_caches import CacheEntry, CacheUsage
from ingest.models.tokens import Token
from ingest.models.uploads import Upload, UploadPart, UploadState
from ingest.models.work import Work, Worker
from ingest.models.workflows import WorkflowSource

__all__ = [
    "Block",
    "CacheEntry",
    "CacheUsage",
    "Change",
    "Commit",
    "ETag",
    "FormerName",
    "GitHubApp",
    "Installation",
    "Job",
    "JobName",
    "NamePage",
    "PullRequest",
    "Quota",
    "Repository",
    "Role",
    "Run",
    "RunPage",
    "SeenRun",
    "Stream",
    "SyncFilters",
    "SyncState",
    "Token",
    "Upload",
    "UploadPart",
    "UploadState",
    "Work",
    "Worker",
    "WorkflowSource",
]
