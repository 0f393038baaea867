package hdfs

import (
	"os"
	"os/user"
	"strconv"
	"testing"

	"github.com/colinmarc/hdfs/v2/hadoopconf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNameNodes(t *testing.T) {
	t.Setenv("SECOND", "two")
	c := config{values: expand(hadoopconf.HadoopConf{
		"dfs.nameservices": "prod, single,broken", "dfs.ha.namenodes.prod": "a, b", "dfs.ha.namenodes.broken": "a",
		"dfs.namenode.rpc-address.prod.a": "\n ${first}:9000 ", "dfs.namenode.rpc-address.prod.b": "${env.SECOND}",
		"dfs.namenode.rpc-address.single": "three:1", "first": "one", "loop": "${loop}",
	})}
	for authority, want := range map[string][]string{
		"prod": {"one:9000", "two:8020"}, "prod:8020": {"one:9000", "two:8020"}, "single": {"three:1"},
		"prod:9000": {"prod:9000"}, "host": {"host:8020"},
	} {
		got, err := c.nameNodes(authority)
		require.NoError(t, err)
		assert.Equal(t, want, got, authority)
	}
	_, err := c.nameNodes("broken")
	assert.ErrorContains(t, err, "incomplete")
}

func TestUserName(t *testing.T) {
	known := func() (*user.User, error) { return &user.User{Username: `CORP\ada`}, nil }
	t.Setenv("HADOOP_USER_NAME", "hadoop")
	t.Setenv("SPARK_USER", "spark")
	assert.Equal(t, "hadoop", userName(known))
	t.Setenv("HADOOP_USER_NAME", "")
	assert.Equal(t, "spark", userName(known))
	t.Setenv("SPARK_USER", "")
	assert.Equal(t, "ada", userName(known))
	assert.Equal(t, strconv.Itoa(os.Getuid()), userName(func() (*user.User, error) { return nil, user.UnknownUserIdError(os.Getuid()) }))
}
