"""The keys that systemd 252 knows in each section, as `systemd --dump-configuration-items` lists them."""

_CONTROL = (
    "AllowedCPUs AllowedMemoryNodes BPFProgram BlockIOAccounting BlockIODeviceWeight BlockIOReadBandwidth "
    "BlockIOWeight BlockIOWriteBandwidth CPUAccounting CPUQuota CPUQuotaPeriodSec CPUShares CPUWeight "
    "DefaultMemoryLow DefaultMemoryMin Delegate DeviceAllow DevicePolicy DisableControllers FinalKillSignal "
    "IOAccounting IODeviceLatencyTargetSec IODeviceWeight IOReadBandwidthMax IOReadIOPSMax IOWeight "
    "IOWriteBandwidthMax IOWriteIOPSMax IPAccounting IPAddressAllow IPAddressDeny IPEgressFilterPath "
    "IPIngressFilterPath KillMode KillSignal ManagedOOMMemoryPressure ManagedOOMMemoryPressureLimit "
    "ManagedOOMPreference ManagedOOMSwap MemoryAccounting MemoryHigh MemoryLimit MemoryLow MemoryMax "
    "MemoryMin MemorySwapMax RestartKillSignal RestrictNetworkInterfaces SendSIGHUP SendSIGKILL Slice "
    "SocketBindAllow SocketBindDeny StartupAllowedCPUs StartupAllowedMemoryNodes StartupBlockIOWeight "
    "StartupCPUShares StartupCPUWeight StartupIOWeight TasksAccounting TasksMax WatchdogSignal"
)
_EXECUTION = (
    "AmbientCapabilities AppArmorProfile BindPaths BindReadOnlyPaths CPUAffinity CPUSchedulingPolicy "
    "CPUSchedulingPriority CPUSchedulingResetOnFork CacheDirectory CacheDirectoryMode CapabilityBoundingSet "
    "ConfigurationDirectory ConfigurationDirectoryMode CoredumpFilter DynamicUser Environment "
    "EnvironmentFile ExecPaths ExecSearchPath ExecStartPost ExecStartPre ExecStopPost ExtensionDirectories "
    "ExtensionImages Group IOSchedulingClass IOSchedulingPriority IPCNamespacePath IgnoreSIGPIPE "
    "InaccessibleDirectories InaccessiblePaths KeyringMode LimitAS LimitCORE LimitCPU LimitDATA LimitFSIZE "
    "LimitLOCKS LimitMEMLOCK LimitMSGQUEUE LimitNICE LimitNOFILE LimitNPROC LimitRSS LimitRTPRIO "
    "LimitRTTIME LimitSIGPENDING LimitSTACK LoadCredential LoadCredentialEncrypted LockPersonality "
    "LogExtraFields LogLevelMax LogNamespace LogRateLimitBurst LogRateLimitIntervalSec LogsDirectory "
    "LogsDirectoryMode MemoryDenyWriteExecute MountAPIVFS MountFlags MountImages NUMAMask NUMAPolicy "
    "NetworkNamespacePath Nice NoExecPaths NoNewPrivileges OOMScoreAdjust PAMName PassEnvironment "
    "Personality PrivateDevices PrivateIPC PrivateMounts PrivateNetwork PrivateTmp PrivateUsers ProcSubset "
    "ProtectClock ProtectControlGroups ProtectHome ProtectHostname ProtectKernelLogs ProtectKernelModules "
    "ProtectKernelTunables ProtectProc ProtectSystem ReadOnlyDirectories ReadOnlyPaths ReadWriteDirectories "
    "ReadWritePaths RemoveIPC RestrictAddressFamilies RestrictFileSystems RestrictNamespaces "
    "RestrictRealtime RestrictSUIDSGID RootDirectory RootHash RootHashSignature RootImage RootImageOptions "
    "RootVerity RuntimeDirectory RuntimeDirectoryMode RuntimeDirectoryPreserve SELinuxContext SecureBits "
    "SetCredential SetCredentialEncrypted SmackProcessLabel StandardError StandardInput StandardInputData "
    "StandardInputText StandardOutput StateDirectory StateDirectoryMode SupplementaryGroups SyslogFacility "
    "SyslogIdentifier SyslogLevel SyslogLevelPrefix SystemCallArchitectures SystemCallErrorNumber "
    "SystemCallFilter SystemCallLog TTYColumns TTYPath TTYReset TTYRows TTYVHangup TTYVTDisallocate "
    "TemporaryFileSystem TimeoutCleanSec TimeoutSec TimerSlackNSec UMask UnsetEnvironment User "
    "UtmpIdentifier UtmpMode WorkingDirectory"
)
_OWN = {
    "Unit": (
        "After AllowIsolate AssertACPower AssertArchitecture AssertCPUFeature AssertCPUPressure AssertCPUs "
        "AssertCapability AssertControlGroupController AssertCredential AssertDirectoryNotEmpty "
        "AssertEnvironment AssertFileIsExecutable AssertFileNotEmpty AssertFirstBoot AssertGroup AssertHost "
        "AssertIOPressure AssertKernelCommandLine AssertKernelVersion AssertMemory AssertMemoryPressure "
        "AssertNeedsUpdate AssertOSRelease AssertPathExists AssertPathExistsGlob AssertPathIsDirectory "
        "AssertPathIsEncrypted AssertPathIsMountPoint AssertPathIsReadWrite AssertPathIsSymbolicLink "
        "AssertSecurity AssertUser AssertVirtualization Before BindTo BindsTo CollectMode ConditionACPower "
        "ConditionArchitecture ConditionCPUFeature ConditionCPUPressure ConditionCPUs ConditionCapability "
        "ConditionControlGroupController ConditionCredential ConditionDirectoryNotEmpty "
        "ConditionEnvironment ConditionFileIsExecutable ConditionFileNotEmpty ConditionFirmware "
        "ConditionFirstBoot ConditionGroup ConditionHost ConditionIOPressure ConditionKernelCommandLine "
        "ConditionKernelVersion ConditionMemory ConditionMemoryPressure ConditionNeedsUpdate "
        "ConditionOSRelease ConditionPathExists ConditionPathExistsGlob ConditionPathIsDirectory "
        "ConditionPathIsEncrypted ConditionPathIsMountPoint ConditionPathIsReadWrite "
        "ConditionPathIsSymbolicLink ConditionSecurity ConditionUser ConditionVirtualization Conflicts "
        "DefaultDependencies Description Documentation FailureAction FailureActionExitStatus "
        "IgnoreOnIsolate JobRunningTimeoutSec JobTimeoutAction JobTimeoutRebootArgument JobTimeoutSec "
        "JoinsNamespaceOf OnFailure OnFailureIsolate OnFailureJobMode OnSuccess OnSuccessJobMode PartOf "
        "PropagateReloadFrom PropagateReloadTo PropagatesReloadTo PropagatesStopTo RebootArgument "
        "RefuseManualStart RefuseManualStop ReloadPropagatedFrom Requires RequiresMountsFor "
        "RequiresOverridable Requisite RequisiteOverridable SourcePath StartLimitAction StartLimitBurst "
        "StartLimitInterval StartLimitIntervalSec StopPropagatedFrom StopWhenUnneeded SuccessAction "
        "SuccessActionExitStatus Upholds Wants"
    ),
    "Service": (
        "BusName ExecCondition ExecReload ExecStart ExecStop ExitType FailureAction FileDescriptorStoreMax "
        "GuessMainPID NonBlocking NotifyAccess OOMPolicy PIDFile PermissionsStartOnly RebootArgument "
        "RemainAfterExit Restart RestartForceExitStatus RestartPreventExitStatus RestartSec "
        "RootDirectoryStartOnly RuntimeMaxSec RuntimeRandomizedExtraSec Sockets StartLimitAction "
        "StartLimitBurst StartLimitInterval SuccessExitStatus TimeoutAbortSec TimeoutStartFailureMode "
        "TimeoutStartSec TimeoutStopFailureMode TimeoutStopSec Type USBFunctionDescriptors "
        "USBFunctionStrings WatchdogSec"
    ),
    "Socket": (
        "Accept Backlog BindIPv6Only BindToDevice Broadcast DeferAcceptSec DirectoryMode ExecStopPre "
        "FileDescriptorName FlushPending FreeBind IPTOS IPTTL KeepAlive KeepAliveIntervalSec "
        "KeepAliveProbes KeepAliveTimeSec ListenDatagram ListenFIFO ListenMessageQueue ListenNetlink "
        "ListenSequentialPacket ListenSpecial ListenStream ListenUSBFunction Mark MaxConnections "
        "MaxConnectionsPerSource MessageQueueMaxMessages MessageQueueMessageSize NoDelay PassCredentials "
        "PassPacketInfo PassSecurity PipeSize Priority ReceiveBuffer RemoveOnStop ReusePort "
        "SELinuxContextFromNet SendBuffer Service SmackLabel SmackLabelIPIn SmackLabelIPOut SocketGroup "
        "SocketMode SocketProtocol SocketUser Symlinks TCPCongestion Timestamping Transparent "
        "TriggerLimitBurst TriggerLimitIntervalSec Writable"
    ),
    "Scope": ("OOMPolicy RuntimeMaxSec RuntimeRandomizedExtraSec TimeoutStopSec"),
    "Timer": (
        "AccuracySec FixedRandomDelay OnActiveSec OnBootSec OnCalendar OnClockChange OnStartupSec "
        "OnTimezoneChange OnUnitActiveSec OnUnitInactiveSec Persistent RandomizedDelaySec RemainAfterElapse "
        "Unit WakeSystem"
    ),
    "Install": ("Alias Also DefaultInstance RequiredBy WantedBy"),
}
_SHARED = {"Service": f"{_CONTROL} {_EXECUTION}", "Socket": f"{_CONTROL} {_EXECUTION}", "Scope": _CONTROL}
_KEYS = {section: frozenset(f"{own} {_SHARED.get(section, '')}".split()) for section, own in _OWN.items()}


def is_known(section: str, key: str) -> bool:
    """Whether systemd takes this key without complaint. Names that start with `X-` are left to others."""
    return key in _KEYS.get(section, ()) or key.startswith("X-") or section.startswith("X-")
