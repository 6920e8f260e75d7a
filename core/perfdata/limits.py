"""The most that a recording may hold. docs/formats.md lists these."""

SAMPLES = 200_000_000
CHANGES = 20_000_000  # maps, forks, exits and renames
TOTAL_PERIOD = 2**62
EVENTS = 32_768
EVENT_IDS = 4_000_000
SECTION_BYTES = 256 << 20  # one part of the header

# What a zstd stream may expand to: a fixed allowance, and so much more for each compressed byte.
EXPANDED_BYTES = 256 << 20
EXPANDED_BYTES_PER_BYTE = 4096
EXPANDED_RECORDS = 2_000_000
EXPANDED_RECORDS_PER_BYTE = 16
