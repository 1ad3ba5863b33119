// Package store holds the backends that let state outlive a process and be
// shared by several: sqlitestore for one machine, and redisstore for many. It
// has no code of its own. Its tests run a fleet of processes on each backend.
package store
