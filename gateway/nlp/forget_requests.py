"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.messages.forget_requests import LONGEST_REQUEST as LONGEST_REQUEST
from gateway.nlp.messages.forget_requests import ForgetRequest as ForgetRequest
from gateway.nlp.messages.forget_requests import Requests as Requests
from gateway.nlp.messages.forget_requests import means_last_change as means_last_change
from gateway.nlp.messages.forget_requests import opens_with_a_request as opens_with_a_request
from gateway.nlp.messages.forget_requests import request_in as request_in
from gateway.nlp.messages.forget_requests import requests_in as requests_in
from gateway.nlp.messages.forget_requests import things_in as things_in
from gateway.nlp.messages.forget_requests import topic_in as topic_in
