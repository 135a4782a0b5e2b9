"""Every use of the private or undocumented parts of Pulumi's SDK, and the checks that those parts are still there.

The SDK may change them in any release. If a part that safety rests on is missing, the run stops before it changes
anything. Any other missing part gives one warning.
"""
