"""The one door to Crawlscope. Programs, pages and commands import only what is named here.

corpus = Corpus("shops")
corpus.add("pages.parquet")
corpus.view(positive="Shopping").get(Classifier).f1
"""

from crawlscope.api.corpus import Corpus
from crawlscope.api.view import View
from crawlscope.api.workspace import Workspace
from crawlscope.engines.config import ENGINES, EngineConfig, java_problem
from crawlscope.errors import (
    CrawlscopeError,
    DamagedError,
    InputError,
    MissingDataError,
    NotReadyError,
    ServiceError,
    explain,
)
from crawlscope.explore.imported import Imported
from crawlscope.explore.links import ONLY_IMPORTED, PAGE_ORDERS, SCOPES, Referrers
from crawlscope.explore.pages import Page
from crawlscope.explore.predictions import Prediction
from crawlscope.exports import EXPORT_FORMATS, check_export_name, export
from crawlscope.links.index import LinkIndex
from crawlscope.links.ranks import Ranks
from crawlscope.models.changes import Changes
from crawlscope.models.classifier import Classifier, parts_of
from crawlscope.models.clusters import Clusters
from crawlscope.models.features import Features
from crawlscope.models.sweep import Sweep
from crawlscope.models.topic_map import TopicMap
from crawlscope.models.topic_profile import TopicProfile
from crawlscope.models.topics import Topics
from crawlscope.paths import local_path
from crawlscope.progress import Progress
from crawlscope.queries import PageQuery
from crawlscope.runs.graph import Node
from crawlscope.runs.history import Run
from crawlscope.runs.jobs import Job
from crawlscope.runs.planner import plan_as_dot
from crawlscope.runs.registry import MODEL_TITLES, MODELS, STEPS, AllSettings
from crawlscope.settings import Declared, Rule
from crawlscope.sources.commoncrawl.collect import Estimate
from crawlscope.sources.commoncrawl.options import CrawlOptions, Service
from crawlscope.sources.directory import Directory
from crawlscope.sources.entries import UNREADABLE
from crawlscope.sources.files import find_files
from crawlscope.sources.formats import FORMATS, is_html_name
from crawlscope.sources.layouts import layouts_of_path, layouts_of_upload
from crawlscope.sources.options import ROLES, ImportOptions
from crawlscope.sources.previews import Preview
from crawlscope.sources.roles import LINK_ROLES, PAGE_ROLES
from crawlscope.steps import Step
from crawlscope.store.workspace import DEFAULT_CORPUS
from crawlscope.text.catalog import Catalog
from crawlscope.text.selection import Selection
from crawlscope.text.vocabulary import Vocabulary
from crawlscope.urls import page_key, web_address

__all__ = [
    "DEFAULT_CORPUS",
    "ENGINES",
    "EXPORT_FORMATS",
    "FORMATS",
    "LINK_ROLES",
    "MODELS",
    "MODEL_TITLES",
    "ONLY_IMPORTED",
    "PAGE_ORDERS",
    "PAGE_ROLES",
    "ROLES",
    "SCOPES",
    "STEPS",
    "UNREADABLE",
    "AllSettings",
    "Catalog",
    "Changes",
    "Classifier",
    "Clusters",
    "Corpus",
    "CrawlOptions",
    "CrawlscopeError",
    "DamagedError",
    "Declared",
    "Directory",
    "EngineConfig",
    "Estimate",
    "Features",
    "ImportOptions",
    "Imported",
    "InputError",
    "Job",
    "LinkIndex",
    "MissingDataError",
    "Node",
    "NotReadyError",
    "Page",
    "PageQuery",
    "Prediction",
    "Preview",
    "Progress",
    "Ranks",
    "Referrers",
    "Rule",
    "Run",
    "Selection",
    "Service",
    "ServiceError",
    "Step",
    "Sweep",
    "TopicMap",
    "TopicProfile",
    "Topics",
    "View",
    "Vocabulary",
    "Workspace",
    "check_export_name",
    "explain",
    "export",
    "find_files",
    "is_html_name",
    "java_problem",
    "layouts_of_path",
    "layouts_of_upload",
    "local_path",
    "page_key",
    "parts_of",
    "plan_as_dot",
    "web_address",
]
