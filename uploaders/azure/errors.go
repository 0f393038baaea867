package azure

import (
	"errors"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"

	"profwrap/uploaders"
	"profwrap/uploaders/internal/web"
)

const service = "Azure Storage"

func (s *store) explain(err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*uploaders.Error](err); ok {
		return failure
	}
	answer, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return web.Explain(service, err)
	}
	failure := web.Refusal(service, answer.StatusCode, answer.ErrorCode, err)
	switch bloberror.Code(answer.ErrorCode) {
	case bloberror.BlobAlreadyExists, bloberror.ConditionNotMet, bloberror.UnauthorizedBlobOverwrite:
		return uploaders.ErrExists
	case bloberror.MD5Mismatch, "ExpiredAuthenticationToken":
		failure.Permanent, failure.Remedy = false, ""
	case bloberror.InvalidBlockList:
		failure.Permanent, failure.Restart, failure.Remedy = false, true, ""
	case bloberror.ContainerNotFound, bloberror.InvalidResourceName:
		failure.Remedy = "create the container " + s.destination.Bucket + ", or correct its name"
	case bloberror.AuthorizationPermissionMismatch:
		failure.Remedy = "give " + s.credential + " the right to write: create and write for a SAS, Storage Blob Data Contributor for an identity"
	default:
		if answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden {
			failure.Remedy = "check that " + s.credential + " is right and has not expired, and that the account's firewall admits this machine"
		}
	}
	return failure
}
