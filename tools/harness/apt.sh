#!/bin/sh
# Runs apt-get, and waits while another program holds one of its locks. apt's own time-out covers only dpkg's.
export DEBIAN_FRONTEND=noninteractive LC_ALL=C
end=$(($(date +%s) + ${APT_WAIT_SECONDS:-600}))
until output=$(apt-get -qq -y -o Dpkg::Use-Pty=0 "$@" 2>&1 </dev/null); do
  case $output in
    *"Could not get lock"*) [ "$(date +%s)" -lt "$end" ] && sleep 1 && continue ;;
  esac
  printf '%s\napt-get %s failed\n' "$output" "$*" >&2
  exit 1
done
