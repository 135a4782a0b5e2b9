"""The one review: judges what a step would do, for the preview, the report and the doctor.

`registry.review` runs the functions in `rules/` on steps. The rules learn what Azure says from `facts.Facts`.
"""
