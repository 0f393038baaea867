package s3

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"profwrap/uploaders"
	"profwrap/uploaders/internal/web"
)

func (s *store) List(ctx context.Context, prefix string, visit func(uploaders.Object) error) error {
	prefix, err := s.destination.KeyPrefix(prefix)
	if err != nil {
		return err
	}
	// XML cannot carry every key, and one such key would spoil its whole page.
	request := &s3.ListObjectsV2Input{Bucket: &s.destination.Bucket, Prefix: &prefix, EncodingType: types.EncodingTypeUrl}
	for {
		var page *s3.ListObjectsV2Output
		err := s.call(func(region func(*s3.Options)) (err error) {
			page, err = s.client.ListObjectsV2(ctx, request, region)
			return err
		})
		if err != nil {
			return ifDenied(err, "allow s3:ListBucket on arn:aws:s3:::"+s.destination.Bucket)
		}
		for _, item := range page.Contents {
			object := uploaders.Object{Name: aws.ToString(item.Key), Bytes: aws.ToInt64(item.Size), Modified: aws.ToTime(item.LastModified)}
			if key, err := url.QueryUnescape(object.Name); err == nil && page.EncodingType == types.EncodingTypeUrl {
				object.Name = key
			}
			if err := s.destination.Visit(object, visit); err != nil {
				return err
			}
		}
		if aws.ToString(page.NextContinuationToken) == "" {
			return nil
		}
		request.ContinuationToken = page.NextContinuationToken
	}
}

func (s *store) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	key, err := s.destination.Key(name)
	if err != nil {
		return nil, err
	}
	var answer *s3.GetObjectOutput
	err = s.call(func(region func(*s3.Options)) (err error) {
		answer, err = s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.destination.Bucket, Key: &key}, region)
		return err
	})
	switch code, _ := codeIn(err); {
	case err == nil:
		return web.Download("S3", answer.Body), nil
	case code == "NoSuchKey", code == "NotFound":
		return nil, uploaders.ErrNotFound
	case code == "InvalidObjectState":
		return nil, withRemedy(err, "restore the object from its archive storage class")
	default:
		return nil, ifDenied(err, "allow s3:GetObject on arn:aws:s3:::"+s.resource())
	}
}

func (s *store) Replace(ctx context.Context, name string, content []byte) error {
	key, err := s.destination.Key(name)
	if err != nil {
		return err
	}
	return s.putWhole(ctx, key, bytes.NewReader(content), nil)
}

// ifDenied names the permission for a request that is not a write.
func ifDenied(err error, remedy string) error {
	if code, _ := codeIn(err); code == "AccessDenied" || code == "AllAccessDisabled" || code == "Forbidden" {
		return withRemedy(err, remedy)
	}
	return err
}

func withRemedy(err error, remedy string) error {
	if failure, ok := errors.AsType[*uploaders.Error](err); ok {
		failure.Remedy = remedy
	}
	return err
}
