packages:
  - packages/*

# Use the pnpm that is installed, whatever its version.
pmOnFail: ignore
