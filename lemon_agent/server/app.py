"""Puts the server together."""

from collections.abc import AsyncIterator, Collection
from contextlib import aclosing, asynccontextmanager, closing, nullcontext
from dataclasses import asdict
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, FastAPI, Request, Response
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.routing import Route

from lemon_agent.remote import keys
from lemon_agent.remote.routes import SERVICE, USER
from lemon_agent.server.errors import Failure, handle_errors
from lemon_agent.server.files import file_routes
from lemon_agent.server.gate import Gate, admit
from lemon_agent.server.mcp_route import McpRoute
from lemon_agent.server.methods import PathId, method_routes
from lemon_agent.server.monitor import Metrics, Monitor
from lemon_agent.server.proxy import proxy_routes
from lemon_agent.server.service import Service
from lemon_agent.server.upstream import Upstream
from lemon_agent.store.clients import Location

# FastAPI's own would record each URL, and so the user's id.
_NO_TELEMETRY = dict.fromkeys(
    ["tracing", "metrics", "logs", "operation_spans", "auto_configure"], False
)


def create_app(
    location: Location,
    *,
    api_key: str,
    allow_hosts: Collection[str] = (),
    upstream: str | None = None,
    upstream_key: str | None = None,
    **options: Any,
) -> FastAPI:
    """The ASGI app of `lemon serve`, with its memory open and its models warm.

    Args:
        location: A folder, a Chroma server's URL, or a Chroma client.
        api_key: Opens every route, and signs the keys that are limited to one user.
        allow_hosts: The names that clients may call the server by, besides loopback's. "*" is any.
        upstream: The base URL of an OpenAI-compatible server, to be a proxy for.
        upstream_key: That server's key.
        options: Those of `PersonaMemory`.

    Example:
        ```python
        app = create_app("./memory", api_key=key, settings=Settings(never_store=["health"]))
        uvicorn.run(app, access_log=False)  # its log would show the user ids in URLs
        ```
    """
    keys.usable(api_key)
    chat_model = None if upstream is None else Upstream(upstream, upstream_key)
    service, metrics = Service(location, **options), Metrics()
    try:
        service.memory.warm_up()
    except BaseException:
        service.close()
        raise
    mcp = McpRoute(service)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with closing(service):
            async with mcp.running(), aclosing(chat_model) if chat_model else nullcontext():
                yield

    app = FastAPIOffline(
        title=SERVICE,
        version=version("lemon-agent"),
        description="Long-term persona memory. Press Authorize and give the key to try a route.",
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None},
        redirect_slashes=False,  # or an empty id in a DELETE could lead to the user's own route
        generate_unique_id_function=lambda route: route.name,
        telemetry=_NO_TELEMETRY,
    )

    @app.get("/health", tags=["server"])
    async def health() -> dict[str, str]:
        """Answers once the models are warm. It needs no key."""
        return {"status": "ok", "service": SERVICE}

    routers = [method_routes(service), file_routes(service), _own_routes(service, metrics, api_key)]
    if chat_model:
        routers.append(proxy_routes(service, chat_model))
    for router in routers:
        app.include_router(
            router,
            dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the docs; `Gate` checks it
            responses={"default": {"model": Failure, "description": "An error"}},
        )
    app.routes.append(Route(mcp.path, mcp, methods=["POST"]))
    handle_errors(app)
    app.add_middleware(Gate, key=api_key, hosts={host.lower() for host in allow_hosts})
    app.add_middleware(Monitor, metrics=metrics)
    return app


def _own_routes(service: Service, metrics: Metrics, api_key: str) -> APIRouter:
    router = APIRouter(tags=["server"])

    @router.get("/v1/settings")
    async def settings() -> dict[str, Any]:
        """How this memory writes and reads."""
        return asdict(service.memory.settings) | {"weights": None}  # a path on the server

    @router.post(f"{USER}/key")
    async def user_key(
        request: Request,
        user_id: PathId,
        days: Annotated[keys.Days | None, Body(embed=True)] = None,
    ) -> dict[str, str]:
        """A key that opens this user's memory and no other, for good or for so many `days`."""
        admit(request, None)
        return {"key": keys.user_key(api_key, user_id, days)}

    @router.get("/metrics", name="metrics", response_class=Response)
    async def page(request: Request) -> Response:
        """For Prometheus."""
        admit(request, None)
        return metrics.page()

    return router
