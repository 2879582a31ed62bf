"""Review invitations in the shapes that openreview-py gives them on each API."""


def text(api):
    if api == 1:
        return {"value-regex": "[\\S\\s]{1,200000}", "markdown": True}
    return {"value": {"param": {"type": "string", "maxLength": 200000, "input": "textarea"}}}


def choice(api, labels):
    """Return a field of choices, with the highest value first as on OpenReview."""
    worded = {value: f"{value}: {labels[value]}" for value in sorted(labels, reverse=True)}
    if api == 1:
        return {"value-dropdown": list(worded.values())}
    enum = [{"value": value, "description": wording} for value, wording in worded.items()]
    return {"value": {"param": {"type": "integer", "enum": enum, "input": "radio"}}}


def invitation(api, fields):
    """Return an invitation whose fields are alphabetical, so that only `order` orders them."""
    ordered = {name: field | {"order": at} for at, (name, field) in enumerate(fields.items(), 1)}
    content = {"content": dict(sorted(ordered.items()))}
    body = {"reply": content} if api == 1 else {"edit": {"note": content}}
    return {"readers": ["everyone"], "tmdate": 1, **body}


def demo_invitation(cycle):
    api, form = cycle.api, cycle.form
    written = filter(None, (form.summary, form.strengths, form.weaknesses, form.questions))
    fields = {name: text(api) for name in written}
    fields |= {name: choice(api, dict.fromkeys((1, 2, 3), "so-so")) for name in form.subscores}
    fields["rating"] = choice(api, form.labels)
    fields["confidence"] = choice(api, dict.fromkeys(range(1, max(form.confidences) + 1), "sure"))
    return invitation(api, fields)
