"""Who may reach the dashboard, and what it may read for them."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp

from crawlscope.api import Workspace

LOOPBACK = ("127.0.0.1", "localhost")


def _listed(variable: str, separator: str) -> list[str]:
    return [item for item in os.environ.get(variable, "").split(separator) if item]


def on_network() -> bool:
    """Whether the operator opened it up, by an address or by naming a host such as a proxy's."""
    return st.get_option("server.address") not in LOOPBACK or bool(_listed("CRAWLSCOPE_HOSTS", ","))


def readable_folders() -> list[str] | None:
    """None allows any folder, which only a dashboard on loopback does."""
    return _listed("CRAWLSCOPE_FOLDERS", os.pathsep) or ([] if on_network() else None)


def _own_hosts_only(app: ASGIApp) -> ASGIApp:
    """A web page that points its own name at this machine is refused."""
    hosts = [*LOOPBACK, st.get_option("server.address") or LOOPBACK[0], *_listed("CRAWLSCOPE_HOSTS", ",")]
    return TrustedHostMiddleware(app, allowed_hosts=[host for host in hosts if host != "0.0.0.0"], www_redirect=False)


MIDDLEWARE = [Middleware(_own_hosts_only)]


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    Workspace().start_worker()
    yield


def require_sign_in() -> None:
    """If the operator has set up Streamlit's sign-in, show nothing else until it is passed."""
    if st.secrets.load_if_toml_exists() and "auth" in st.secrets and not st.user.is_logged_in:
        st.button("Sign in", on_click=st.login, type="primary")
        st.stop()
