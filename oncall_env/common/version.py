"""The release. An episode is only certain to repeat within one."""

VERSION = "0.2.0"
