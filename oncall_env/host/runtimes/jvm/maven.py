"""Java's libraries: what the repository offers, and the folder of jars beside a build."""

import re
from typing import NamedTuple

from oncall_env.common.units import KB
from oncall_env.host.accounts import ROOT, User
from oncall_env.host.layout import File, Layout
from oncall_env.host.packages import Package, PackageManager, holds_only, text_of
from oncall_env.host.tree import Tree


class Artifact(NamedTuple):
    group: str
    main_class: str  # the first that an application loads from it
    versions: tuple[str, ...]


ARTIFACTS = {
    name: Artifact(group, main_class, tuple(versions))
    for name, group, main_class, *versions in map(
        str.split,
        (
            "HikariCP com.zaxxer com/zaxxer/hikari/HikariDataSource 4.0.3 5.1.0",
            "caffeine com.github.ben-manes.caffeine com/github/benmanes/caffeine/cache/Caffeine 2.9.3 3.1.8",
            "commons-lang3 org.apache.commons org/apache/commons/lang3/StringUtils 3.14.0",
            "gson com.google.code.gson com/google/gson/Gson 2.10.1 2.11.0",
            "httpclient5 org.apache.httpcomponents.client5 org/apache/hc/client5/http/HttpRoute 5.3.1",
            "java-jwt com.auth0 com/auth0/jwt/JWT 3.19.4 4.4.0",
            "lettuce-core io.lettuce io/lettuce/core/RedisClient 5.3.7 6.3.2",
            "micrometer-core io.micrometer io/micrometer/core/instrument/MeterRegistry 1.12.5",
            "postgresql org.postgresql org/postgresql/Driver 42.6.2 42.7.4",
            "spring-boot org.springframework.boot org/springframework/boot/SpringApplication 2.7.18 3.3.5",
        ),
    )
}
_DEPENDENCY = re.compile(
    r"<dependency>.{0,300}?<artifactId>([\w.-]+)</artifactId>\s*<version>([\w.-]+)<", re.S
)
_POM = """\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.example</groupId>
  <artifactId>{0.name}</artifactId>
  <version>{0.version}</version>
  <dependencies>
{1}  </dependencies>
  <build><plugins><plugin>
    <artifactId>maven-dependency-plugin</artifactId>
    <configuration><outputDirectory>lib</outputDirectory></configuration>
    <executions><execution><goals><goal>copy-dependencies</goal></goals></execution></executions>
  </plugin></plugins></build>
</project>
"""


def jar_name(package: Package) -> str:
    return f"{package.name}-{package.version}.jar"


def _source(package: Package) -> str:
    return f"PK\3\4META-INF/MANIFEST.MF\nImplementation-Title: {package.name}\nVersion: {package.version}\n"


def jar_of(package: Package) -> File:
    """As the repository ships it."""
    return File(_source(package), (140 + 83 * len(package.name)) * KB)


def declared_in(pom: str) -> list[Package]:
    """The dependencies in the text of a pom.xml."""
    return [Package(*found) for found in _DEPENDENCY.findall(pom)]


def is_in(fs: Tree, folder: str, package: Package, user: User) -> bool:
    """A build's manifest names each jar, so no other version or name will do."""
    return text_of(fs, f"{folder}/{jar_name(package)}", user) == _source(package)


class Maven(PackageManager):
    registry = {name: artifact.versions for name, artifact in ARTIFACTS.items()}  # noqa: RUF012
    essentials = ("HikariCP", "postgresql", "spring-boot")
    entries = ("lib",)
    store = "lib"
    list_command = "ls lib; cat pom.xml"
    install_command = "mvn -q dependency:copy-dependencies"

    def files(
        self, project: Package, requires: tuple[Package, ...], installed: tuple[Package, ...]
    ) -> dict[str, Layout]:
        if not requires:
            return {}
        dependencies = "".join(
            f"    <dependency><groupId>{ARTIFACTS[name].group}</groupId>"
            f"<artifactId>{name}</artifactId><version>{version}</version></dependency>\n"
            for name, version in requires
        )
        return {"pom.xml": _POM.format(project, dependencies), "lib": _jars(installed)}

    def installed(self, fs: Tree, release: str, name: str, user: User) -> Package | None:
        versions = (Package(name, version) for version in self.registry.get(name, ()))
        return next((each for each in versions if is_in(fs, f"{release}/lib", each, user)), None)

    def is_as_published(self, earlier: Tree, fs: Tree, release: str) -> bool:
        declared = declared_in(text_of(earlier, f"{release}/pom.xml", ROOT))
        return bool(declared) and holds_only(fs, f"{release}/lib", _jars(tuple(declared)))


def _jars(packages: tuple[Package, ...]) -> dict[str, Layout]:
    return {jar_name(package): jar_of(package) for package in packages}
