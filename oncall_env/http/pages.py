"""A Gradio page's routes. Gradio can fetch addresses and serve files for a caller, and here it must not."""

import json
from typing import Any

import gradio as gr
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response

# All of Gradio's that the page needs. Its others include uploads, files and a proxy.
_ROUTES = {
    "GET": [
        *("/", "/config", "/theme.css", "/manifest.json", "/favicon.ico", "/pwa_icon/{size}"),
        *("/assets/{file:path}", "/static/{file:path}", "/svelte/{file:path}"),
        *("/gradio_api/queue/data", "/gradio_api/app_id"),
    ],
    "POST": ["/gradio_api/queue/join", "/gradio_api/cancel", "/gradio_api/reset"],
}
_SANS = ["system-ui", "-apple-system", "Segoe UI", "Roboto", "sans-serif"]
_MONO = ["ui-monospace", "Menlo", "Consolas", "DejaVu Sans Mono", "monospace"]


def routes_of_page(page: gr.Blocks, **looks: Any) -> APIRouter:
    app = gr.mount_gradio_app(
        FastAPI(openapi_url=None),
        page,
        "/",
        app_kwargs={"dependencies": [Depends(_refuse_files)]},
        theme=gr.themes.Base(primary_hue="red", neutral_hue="zinc", font=_SANS, font_mono=_MONO),
        footer_links=[],
        run_history=False,
        show_error=False,
        ssr_mode=False,
        mcp_server=False,
        pwa=False,
        **looks,
    )
    router = APIRouter(lifespan=lambda _: app.router.lifespan_context(app))
    for method, paths in _ROUTES.items():
        for path in paths:
            router.add_route(path, app, [method], include_in_schema=False)
    # Gradio's would stay open, and hold up a shutdown.
    router.add_route("/gradio_api/heartbeat/{session}", lambda _: Response(), include_in_schema=False)
    return router


async def _refuse_files(request: Request) -> None:
    """Gradio downloads whatever a value's `path` names, even where the component is a text box."""

    def check(value: dict[str, Any]) -> None:
        if "path" in value:
            raise HTTPException(422, "The page takes no files.")

    if request.method == "POST":
        json.loads(await request.body() or "{}", object_hook=check)
