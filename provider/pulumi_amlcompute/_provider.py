"""The provider object. Pulumi pickles it into state by its import path, so this class must never move."""

from typing import TYPE_CHECKING, Any

from pulumi import dynamic

if TYPE_CHECKING:
    from .host.calls import Host


class Provider(dynamic.ResourceProvider):
    """Hands each call to `Host`. It has no attributes until it is configured, so that its pickle is only a name."""

    serialize_as_secret_always = False
    _host: "Host"

    def configure(self, req: dynamic.ConfigureRequest) -> None:
        from .host.calls import Host

        self._host = Host.of_this_process(req.config.get)

    def check(self, _olds: dict[str, Any], news: dict[str, Any]) -> dynamic.CheckResult:
        return self._host.check(_olds, news)

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return self._host.diff(_olds, _news)

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        return self._host.create(props)

    def read(self, id_: str, props: dict[str, Any]) -> dynamic.ReadResult:
        from .host.internals.provider import find_saved_inputs

        return self._host.read(id_, props, find_saved_inputs())

    def update(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.UpdateResult:
        return self._host.update(_olds, _news)

    def delete(self, _id: str, _props: dict[str, Any]) -> None:
        self._host.delete(_props)
