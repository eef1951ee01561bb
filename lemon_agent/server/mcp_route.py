"""`/mcp`: the tools over streamable HTTP, for the user of the request's key."""

from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from typing import Any

from fastapi import Request
from mcp.server.mcpserver import Context
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import Receive, Scope, Send

from lemon_agent.errors import AccessError
from lemon_agent.server.gate import MAX_BODY_BYTES, key_holder
from lemon_agent.server.service import Service
from lemon_agent.server.tools import mcp_server


class McpRoute:
    """It keeps no sessions, so any of several servers can take any request."""

    path = "/mcp"

    def __init__(self, service: Service) -> None:
        self._service = service
        server = mcp_server(self._lend)
        server.streamable_http_app(
            stateless_http=True,
            json_response=True,
            max_request_body_size=MAX_BODY_BYTES,
            # `Gate` has checked Host and Origin, and knows the names that are allowed.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        self._manager = server.session_manager

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._manager.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["route"] = self  # for the monitor: only FastAPI's own routes leave their name
        _user_of(Request(scope))
        with self._service.turns.place():
            await self._manager.handle_request(scope, receive, send)

    def _lend(self, context: Context) -> tuple[AbstractContextManager[Any], str]:
        request: Any = context.request_context.request
        return nullcontext(self._service.memory_for(request)), _user_of(request)


def _user_of(request: Request) -> str:
    if (user_id := key_holder(request)) is None:
        raise AccessError(
            "/mcp needs a key that names its user; get one with `lemon key --user ID`"
        )
    return user_id
