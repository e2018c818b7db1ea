"""From a request to a handler, and from its result to a response."""

from functools import partial
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from tenure.admin import rendering
from tenure.admin.access import Address, Perimeter, form_token, is_own_form
from tenure.admin.repeats import Repeats
from tenure.admin.routes import RULES, Rule
from tenure.admin.visit import Fields, Go, Handler, Show, Visit, url
from tenure.app.agents import watching
from tenure.app.approvals import inbox
from tenure.app.auth import sessions
from tenure.app.context import Context
from tenure.core.errors import BadInput, TenureError
from tenure.core.roles import Role
from tenure.runtime.live import webhook
from tenure.store.database import Store

_LARGEST_FORM = 1_000_000
_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_PROBLEMS = {
    404: "there is no such page",
    405: "that page cannot be used in this way",
    413: "that is too much text for one form",
    500: "something went wrong in Tenure. The terminal that runs it has the details",
}


class Site:
    def __init__(self, store: Store, address: Address, *, sends_notices: bool = True) -> None:
        """It `sends_notices` after each form, unless its server does that by itself."""
        self._store, self._address, self._sends_notices = store, address, sends_notices
        self._repeats = Repeats()

    def app(self) -> ASGIApp:
        return Perimeter(self.router(), self._address)

    def router(self) -> Starlette:
        routes = [
            Route("/health", lambda _: PlainTextResponse("ok")),
            Route("/static/{file}", _static),
            *(Route(r.path, partial(self._endpoint, r), methods=[r.method]) for r in RULES),
        ]
        handlers = dict.fromkeys((HTTPException, Exception), _unrouted)
        return Starlette(routes=routes, exception_handlers=handlers)

    async def _endpoint(self, rule: Rule, request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > _LARGEST_FORM:
                raise HTTPException(413)
        form = Fields(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
        response = await run_in_threadpool(self._answer, rule, request, form)
        if rule.method == "POST" and self._sends_notices and webhook.is_set():
            response.background = BackgroundTask(webhook.deliver, self._store)
        return response

    def _answer(self, rule: Rule, request: Request, form: Fields) -> Response:
        secret = request.cookies.get(self._address.cookie, "")
        member = sessions.member(self._store, secret) if secret else None
        context = Context(self._store, member.name if member else "")
        path, query = Fields(request.path_params), Fields(request.query_params.multi_items())
        visit = Visit(context, member, secret, path, query, form)
        # Before the checks, since the first click may have changed the cookie or the role.
        if rule.method == "POST" and (first := self._repeats.of(request.url.path, visit)):
            return self._handled(rule, request, visit, lambda _: first.result())
        if rule.needs and member is None:
            wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
            return self._go(Go(url("/sign-in", next=wanted if rule.method == "GET" else None)))
        if rule.needs and member and not member.role.covers(rule.needs):
            refusal = BadInput(f"this takes the role {rule.needs}, and yours is {member.role}")
            return self._show(request, visit, Show("problem.html"), refusal, 403)
        if rule.method == "POST" and not is_own_form(secret, form.text("csrf")):
            refusal = BadInput("that form is out of date. Go back, reload the page and try again")
            return self._show(request, visit, Show("problem.html"), refusal, 403)
        once = partial(self._repeats.once, request.url.path, handler=rule.handler)
        return self._handled(rule, request, visit, once if rule.method == "POST" else rule.handler)

    def _handled(self, rule: Rule, request: Request, visit: Visit, handler: Handler) -> Response:
        try:
            result = handler(visit)
        except TenureError as error:
            return self._show(request, visit, _again(rule, visit), error, _status(rule, error))
        return self._go(result) if isinstance(result, Go) else self._show(request, visit, result)

    def _go(self, go: Go) -> Response:
        response = RedirectResponse(go.to, 303)
        return self._with_cookie(response, go.secret) if go.secret else response

    def _show(
        self,
        request: Request,
        visit: Visit,
        show: Show,
        error: TenureError | None = None,
        status: int = 200,
    ) -> Response:
        secret, member = visit.secret or sessions.new_secret(), visit.member
        frame = {
            "member": member,
            "may": {role.value: bool(member and member.role.covers(role)) for role in Role},
            "csrf": form_token(secret),
            "refused": request.url.path if error else None,
            "query": visit.query,
            "typed": visit.form,
            "error": error,
            "live": show.live and error is None,
            "waiting": inbox.count(visit.context) if member else 0,
            "watches": watching.listed(visit.context) if member else (),
        }
        response = HTMLResponse(rendering.render(show.template, {**frame, **show.values}), status)
        return response if visit.secret else self._with_cookie(response, secret)

    def _with_cookie(self, response: Response, secret: str) -> Response:
        name, secure = self._address.cookie, self._address.public is not None
        response.set_cookie(name, secret, sessions.SESSION_LASTS, secure=secure, httponly=True)
        return response


def _again(rule: Rule, visit: Visit) -> Show:
    try:
        shown = rule.again(visit) if rule.again else None
    except TenureError:
        shown = None
    return shown if isinstance(shown, Show) else Show("problem.html")


def _status(rule: Rule, error: TenureError) -> int:
    if isinstance(error, sessions.TooManyTries):
        return 429
    if not isinstance(error, BadInput):
        return 503
    return 404 if rule.method == "GET" and "{" in rule.path else 400


def _static(request: Request) -> Response:
    name = request.path_params["file"]
    if name not in rendering.STATIC:
        raise HTTPException(404)
    # Pages name each file with its hash, so a copy never goes stale.
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(rendering.STATIC[name], headers=headers, media_type=_TYPES[name.split(".")[-1]])


def _unrouted(request: Request, error: Exception) -> Response:
    status = error.status_code if isinstance(error, HTTPException) else 500
    problem = error if isinstance(error, TenureError) else BadInput(_PROBLEMS[status])
    values = {"member": None, "live": False, "query": Fields(), "error": problem}
    return HTMLResponse(rendering.render("problem.html", values), status)
