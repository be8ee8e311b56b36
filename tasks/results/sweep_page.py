"""A sweep's page of thumbnails: one HTML file that needs no server."""

from urllib.parse import quote

from jinja2 import Environment

from tasks.results.manifest import Manifest, worst_first
from tasks.results.outcome import Summary, describe_flags, printable

_TEMPLATES = Environment(autoescape=True, trim_blocks=True, finalize=lambda value: printable(str(value)))
# A picture is four panels in a row. Each is shown through a box of its own, so that they wrap on a phone.
_PAGE = _TEMPLATES.from_string("""\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ title }}</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1292px; margin: 0 auto; padding: 1em;
  background: #1b1b1b; color: #e4e4e4; overflow-wrap: anywhere }
h1 { font-size: 1.4em } h2 { font-size: 1.15em; margin-top: 1.6em } h3 { font-size: 1em; margin: 0 }
article { border-top: 1px solid #3a3a3a; padding: 0.9em 0 } article p { margin: 0.2em 0 }
a { color: #a9c7ee; margin-right: 1em } .check { color: #e8b45a } .failed { color: #f0908a }
.panels { display: grid; grid-template-columns: repeat(4, 1fr); gap: 4px; margin-top: 0.5em }
.panels div { background: var(--picture) calc(var(--panel) * 100% / 3) / 400% 100%;
  aspect-ratio: var(--shape); max-width: calc(320px * var(--shape)) }
@media (max-width: 760px) { .panels { grid-template-columns: 1fr 1fr } }
</style>
<h1>{{ title }}</h1>
<p>{{ summary }}.</p>
{% if failed %}
<h2>Failed</h2>
{% for outcome in failed %}
<article><h3>{{ outcome.clip }}</h3><p class="failed">{{ outcome.reason }}</p></article>
{% endfor %}
{% endif %}
<h2>New renders, worst first</h2>
<p>Source, trimap, alpha and composite, at each clip's worst frame.</p>
{% for folder, manifest in fresh %}
<article>
<h3>{{ folder }}</h3>
<p class="check">{{ describe_flags(manifest) }}</p>
<p>
{% for kind, name in manifest.outputs.items() %}
<a href="../{{ quote(folder ~ '/' ~ name) }}">{{ kind }}</a>
{% endfor %}
</p>
<div class="panels" role="img" aria-label="The worst frame"
  style="--shape: {{ '%.3f' % manifest.aspect }}; --picture: url({{ manifest.picture }})">
{% for panel in range(4) %}<div style="--panel: {{ panel }}"></div>{% endfor %}
</div>
</article>
{% endfor %}
</html>
""")


def sweep_page(title: str, summary: Summary, fresh: dict[str, Manifest]) -> bytes:
    """`fresh` are the new renders by their folders. Links are relative to a folder beside those."""
    return _PAGE.render(
        title=title,
        summary=summary,
        failed=[outcome for outcome in summary.outcomes if outcome.status == "failed"],
        fresh=worst_first(fresh),
        describe_flags=describe_flags,
        quote=quote,
    ).encode()
